//! Compresses archives from chunks, so that a large file is compressed once for every format.

mod check;
mod chunk_cache;
mod codec;
mod join;
mod stream;

pub use check::PlainCheck;
pub use chunk_cache::ChunkCache;
pub use codec::{Codec, Compression, Effort};
pub use join::Framing;
pub use stream::{Member, gzip, write_stream};
