//! Compresses bytes into a chunk: a zstd frame, or deflate blocks that end on a byte boundary.
//! The result depends on the bytes and the settings alone, never on the number of threads.

use std::io::{self, Read, Write};

use flate2::write::DeflateEncoder;
use rayon::prelude::*;
use zstd::stream::raw::CParameter;

use crate::model::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Zstd,
    Gzip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Fast,
    Smallest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    pub codec: Codec,
    pub effort: Effort,
}

/// dpkg and rpm refuse a window past 2^27 bytes.
const LARGEST_WINDOW_LOG: u32 = 27;
/// From this size on, one file is worth several threads.
pub const THREADED_SIZE: u64 = 32 << 20;
const DEFLATE_CHUNK: u64 = 2 << 20;

impl Codec {
    pub fn extension(self) -> &'static str {
        if self == Self::Zstd { "zst" } else { "gz" }
    }
}

/// The zstd window for a chunk of this size.
pub fn window_log(size: u64) -> u32 {
    size.next_power_of_two().ilog2().clamp(17, LARGEST_WINDOW_LOG)
}

impl Compression {
    /// Names these settings in the cache. Change the number when the bytes that they give change.
    pub fn cache_name(self) -> String {
        let effort = match self.effort {
            Effort::Fast => "fast",
            Effort::Smallest => "smallest",
        };
        format!("{}-{effort}-1", self.codec.extension())
    }

    /// Compresses one large file. Long-distance matching finds its repetitions even at a fast level.
    pub fn large_file(self, input: impl Read, size: u64, threads: usize, out: impl Write) -> Result<()> {
        match self.codec {
            Codec::Zstd => {
                let level = if self.effort == Effort::Fast { 3 } else { 19 };
                // zstd's output is the same for any number of workers from one up, but differs with zero.
                let workers = if size >= THREADED_SIZE { threads.max(1) as u32 } else { 0 };
                let mut encoder = zstd_encoder(out, level, size, workers)?;
                io::copy(&mut io::BufReader::with_capacity(1 << 18, input), &mut encoder)?;
                encoder.finish()?;
                Ok(())
            }
            Codec::Gzip => self.deflate_in_chunks(input, out),
        }
    }

    /// Compresses bytes that are in memory, such as a run of small files with their headers.
    pub fn run(self, bytes: &[u8]) -> Result<Vec<u8>> {
        match self.codec {
            Codec::Zstd => {
                // Level 6 leaves source code more than 5% larger than the level 9 of other tools does.
                let level = if self.effort == Effort::Fast { 7 } else { 19 };
                let mut encoder = zstd_encoder(Vec::new(), level, bytes.len() as u64, 0)?;
                encoder.write_all(bytes)?;
                Ok(encoder.finish()?)
            }
            Codec::Gzip => {
                let level = if self.effort == Effort::Fast { 6 } else { 9 };
                let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::new(level));
                encoder.write_all(bytes)?;
                // A sync flush: no block is marked as the last, so more can follow.
                encoder.flush()?;
                Ok(std::mem::take(encoder.get_mut()))
            }
        }
    }

    fn deflate_in_chunks(self, mut input: impl Read, mut out: impl Write) -> Result<()> {
        loop {
            let mut chunks = Vec::new();
            for _ in 0..4 * rayon::current_num_threads() {
                let mut chunk = Vec::with_capacity(DEFLATE_CHUNK as usize);
                if input.by_ref().take(DEFLATE_CHUNK).read_to_end(&mut chunk)? > 0 {
                    chunks.push(chunk);
                }
            }
            if chunks.is_empty() {
                return Ok(());
            }
            for deflated in chunks.par_iter().map(|chunk| self.run(chunk)).collect::<Vec<_>>() {
                out.write_all(&deflated?)?;
            }
        }
    }
}

/// Its frames have a header of six bytes and no checksum, which `join` relies on.
fn zstd_encoder<W: Write>(out: W, level: i32, size: u64, workers: u32) -> io::Result<zstd::Encoder<'static, W>> {
    let mut encoder = zstd::Encoder::new(out, level)?;
    for parameter in [
        CParameter::WindowLog(window_log(size)),
        CParameter::EnableLongDistanceMatching(size >= 1 << 20),
        CParameter::ContentSizeFlag(false),
        CParameter::ChecksumFlag(false),
        CParameter::NbWorkers(workers),
    ] {
        encoder.set_parameter(parameter)?;
    }
    encoder.set_pledged_src_size(Some(size))?;
    Ok(encoder)
}
