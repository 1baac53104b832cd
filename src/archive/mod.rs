//! tar, cpio, ar and zip; compression.

pub mod ar;
mod compress;
pub mod cpio;
mod decompress;
mod layer;
pub mod tar;
mod unpack;
pub mod zip;

pub use compress::{ChunkCache, Codec, Compression, Effort, Framing, gzip, write_stream};
pub use decompress::{LimitedReader, compression_ending, decompress};
pub use layer::apply_layer;
pub use unpack::{for_each_tar_entry, unpack, unpack_root, unpack_root_tar};
