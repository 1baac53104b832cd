//! Compresses archives from chunks, so that a large file is compressed once for every format.

mod check;
mod chunk_cache;
mod codec;
mod deflate;
mod join;
mod stream;
mod xz;

pub use check::PlainCheck;
pub use chunk_cache::{ChunkCache, hash_and_compress, prepare_chunks};
pub use codec::{Codec, Compression, Effort};
pub use join::Framing;
pub use stream::{Member, gzip, write_stream};
