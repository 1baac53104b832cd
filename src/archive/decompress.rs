//! Reads what others compressed, within limits.

use std::io::{self, BufReader, Cursor, Read};

use super::zstd_decoder::ZstdDecoder;
use crate::model::limits::Limit;
use crate::model::{Result, limits};

const XZ_KIBIBYTES: u32 = (limits::XZ_MEMORY.max >> 10) as u32;

/// Detects gzip, zstd, xz, lzma and bzip2 by their first bytes; anything else is passed through.
pub fn decompress<'a>(mut input: impl Read + 'a, limit: &'static Limit) -> Result<LimitedReader<Box<dyn Read + 'a>>> {
    let mut magic = Vec::new();
    input.by_ref().take(6).read_to_end(&mut magic)?;
    let whole = BufReader::with_capacity(1 << 16, Cursor::new(magic.clone()).chain(input));
    let plain: Box<dyn Read> = match compression_ending(&magic) {
        Some(".gz") => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
        Some(".zst") => {
            Box::new(MemoryLimited(zstd::stream::zio::Reader::new(whole, ZstdDecoder::new()?), &limits::ZSTD_WINDOW))
        }
        Some(".xz") => {
            Box::new(MemoryLimited(lzma_rust2::XzReader::new_mem_limit(whole, true, XZ_KIBIBYTES), &limits::XZ_MEMORY))
        }
        Some(".lzma") => Box::new(
            lzma_rust2::LzmaReader::new_mem_limit(whole, XZ_KIBIBYTES, None)
                .map_err(|error| as_refusal(error, &limits::XZ_MEMORY))?,
        ),
        Some(".bz2") => Box::new(bzip2::bufread::MultiBzDecoder::new(whole)),
        _ => Box::new(whole),
    };
    Ok(LimitedReader::new(plain, limit))
}

/// The usual ending of a file with these first six bytes, if they start a compressed stream.
pub fn compression_ending(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x1f, 0x8b, ..] => Some(".gz"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(".zst"),
        [0xfd, b'7', b'z', b'X', b'Z', 0] => Some(".xz"),
        [0x5d, 0, 0, ..] => Some(".lzma"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(".bz2"),
        _ => None,
    }
}

/// A decoder that was given a limit on its memory, and names that limit when a stream asks for more.
struct MemoryLimited<R>(R, &'static Limit);

impl<R: Read> Read for MemoryLimited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| as_refusal(error, self.1))
    }
}

fn as_refusal(error: io::Error, limit: &Limit) -> io::Error {
    // zstd's errors have no kind.
    match error.kind() == io::ErrorKind::OutOfMemory || error.to_string().contains("too much memory") {
        true => limit.exceeded().help("have it compressed again with a smaller window or dictionary").into(),
        false => error,
    }
}

/// Fails once more than a limit has been read.
pub struct LimitedReader<R> {
    inner: R,
    limit: &'static Limit,
    length: u64,
}

impl<R> LimitedReader<R> {
    pub fn new(inner: R, limit: &'static Limit) -> Self {
        Self { inner, limit, length: 0 }
    }

    /// Starts counting afresh, for a limit that holds for each part of a stream.
    pub fn restart(&mut self) {
        self.length = 0;
    }
}

impl<R: Read> Read for LimitedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.length += length as u64;
        self.limit.check(self.length)?;
        Ok(length)
    }
}
