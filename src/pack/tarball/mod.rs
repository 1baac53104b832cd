//! A tarball: the prefix's content, with no wrapping folder.

use std::io::Write;

use crate::archive::{ChunkCache, Framing, tar, write_stream};
use crate::model::{FileList, Result};

pub fn write(out: impl Write, files: &FileList, time: u32, chunks: &ChunkCache<'_>) -> Result<()> {
    write_stream(out, files.iter().map(|entry| tar::member("", entry, time)), tar::TRAILER, Framing::OneFrame, chunks)
        .map(drop)
}
