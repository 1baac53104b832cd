//! Compresses bytes into a chunk: a zstd frame, deflate blocks that end on a byte boundary, or LZMA2 data.
//! The result depends on the bytes and the settings alone, never on the number of threads.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use rayon::prelude::*;
use zstd::stream::raw::CParameter;

use super::{deflate, xz};
use crate::model::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Codec {
    Zstd,
    Gzip,
    Xz,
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
/// Deflate and xz compress a large file in pieces of these sizes, several at a time.
const DEFLATE_PIECE: usize = 2 << 20;
const XZ_PIECE: usize = 64 << 20;
/// Each takes 250 MiB.
const MOST_XZ_THREADS: usize = 4;

impl Codec {
    pub const ALL: [Self; 3] = [Self::Zstd, Self::Gzip, Self::Xz];

    /// No container tool takes xz.
    pub fn for_images(self) -> Self {
        if self == Self::Xz { Self::Zstd } else { self }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Zstd => "zst",
            Self::Gzip => "gz",
            Self::Xz => "xz",
        }
    }
}

/// The window of zstd, or the dictionary of xz, for a chunk of this size.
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
        format!("{}-{effort}-{}", self.codec.extension(), if self.codec == Codec::Gzip { 2 } else { 1 })
    }

    /// Compresses one large file. Long-distance matching finds its repetitions even at a fast level of zstd.
    pub fn large_file<W: Write>(self, size: u64, threads: usize, out: W) -> Result<FileEncoder<W>> {
        let batch_size = match self.codec {
            Codec::Zstd => {
                let level = if self.effort == Effort::Fast { 3 } else { 19 };
                // zstd's output is the same for any number of workers from one up, but differs with zero.
                let workers = if size >= THREADED_SIZE { threads.max(1) as u32 } else { 0 };
                return Ok(FileEncoder::Zstd(zstd_encoder(out, level, size, workers)?));
            }
            Codec::Gzip => DEFLATE_PIECE * 4 * threads,
            Codec::Xz => XZ_PIECE * threads.min(MOST_XZ_THREADS),
        };
        let pending = Vec::with_capacity(batch_size.min(size as usize));
        Ok(FileEncoder::Pieces { compression: self, out, pending, batch_size })
    }

    fn pieces(self, bytes: &[u8], out: &mut impl Write) -> Result<()> {
        let (piece_size, level) = match (self.codec, self.effort) {
            (Codec::Xz, _) => (XZ_PIECE, None),
            // Level 2 leaves GPU kernels more than 5% larger than gzip does.
            (_, Effort::Fast) => (DEFLATE_PIECE, Some(3)),
            (_, Effort::Smallest) => (DEFLATE_PIECE, Some(9)),
        };
        let compress = |piece: &[u8]| match level {
            Some(level) => deflate::open_ended(piece, level),
            None => xz::chunk(piece, window_log(piece.len() as u64), true),
        };
        let pieces = bytes.par_chunks(piece_size).with_max_len(1).map(compress).collect::<Result<Vec<_>>>()?;
        Ok(pieces.iter().try_for_each(|piece| out.write_all(piece))?)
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
            Codec::Xz => xz::chunk(bytes, window_log(bytes.len() as u64), false),
        }
    }
}

/// Takes a large file in parts of any size.
pub enum FileEncoder<W: Write> {
    Zstd(zstd::Encoder<'static, W>),
    Pieces { compression: Compression, out: W, pending: Vec<u8>, batch_size: usize },
}

impl<W: Write> FileEncoder<W> {
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        match self {
            Self::Zstd(encoder) => encoder.write_all(bytes)?,
            Self::Pieces { compression, out, pending, batch_size } => {
                while let Some((fitting, rest)) = bytes.split_at_checked(*batch_size - pending.len()) {
                    pending.extend(fitting);
                    compression.pieces(pending, out)?;
                    pending.clear();
                    bytes = rest;
                }
                pending.extend(bytes);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<W> {
        match self {
            Self::Zstd(encoder) => Ok(encoder.finish()?),
            Self::Pieces { compression, mut out, pending, .. } => compression.pieces(&pending, &mut out).map(|()| out),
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
