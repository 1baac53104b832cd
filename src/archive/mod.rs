//! tar, cpio and ar, and their compression.

pub mod ar;
mod check;
mod compress;
pub mod cpio;
mod decompress;
mod join;
mod layer;
mod pieces;
mod stream;
pub mod tar;
mod unpack;
pub mod zip;

pub use compress::{Codec, Compression, Effort};
pub use decompress::{Metered, compression_ending, decompress};
pub use join::Framing;
pub use layer::apply_layer;
pub use pieces::Pieces;
pub use stream::{Member, gzip, write_stream};
pub use unpack::{for_each_tar_entry, unpack, unpack_root, unpack_root_tar};
