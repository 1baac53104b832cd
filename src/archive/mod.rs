//! tar, cpio, ar and zip; compression.

pub mod ar;
mod compress;
pub mod cpio;
mod decompress;
mod layer;
mod read_ahead;
pub mod tar;
mod unpack;
pub mod zip;
mod zstd_decoder;

pub use compress::{
    ChunkCache, Codec, Compression, Effort, Framing, Member, gzip, hash_and_compress, prepare_chunks, write_stream,
};
pub use decompress::{LimitedReader, compression_ending, decompress};
pub use layer::{LAYER_TYPE, LAYER_TYPE_GZIP, LAYER_TYPE_ZSTD, apply_layer};
pub use read_ahead::ReadAhead;
pub use unpack::{for_each_tar_entry, unpack, unpack_root, unpack_root_tar};
