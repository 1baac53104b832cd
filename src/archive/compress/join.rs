//! Joins compressed chunks into one stream. The uncompressed padding and header between two chunks is called glue.
//!
//! dpkg stops at the end of the first zstd frame, so for a tar archive the chunks' blocks are spliced into a single
//! frame. A zstd block may refer to the last three match offsets, and each chunk was compressed with their initial
//! values, 1, 4 and 8. With other values it decodes to wrong bytes and gives no error. So the last 48 bytes of the tar
//! header before each chunk, which are zero, are written as three matches that reset those offsets.

use std::io::{self, Read, Write};

use super::codec::{Codec, Compression};
use super::xz;
use crate::model::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// For tar archives. The glue before a chunk must end as a tar header does.
    OneFrame,
    /// A zstd frame for each chunk, which rpm takes. It makes no difference to gzip and xz.
    ManyFrames,
}

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const LARGEST_BLOCK: usize = 1 << 17;
const RESET_ZEROS: usize = 48;
/// Three blocks of one match each: 16 bytes from 8, 4 and 1 bytes back.
#[rustfmt::skip]
const RESET_OFFSETS: [u8; 30] = [
    0x3c, 0, 0, 0, 1, 0x54, 0, 3, 0x0d, 0x0b,
    0x3c, 0, 0, 0, 1, 0x54, 0, 2, 0x0d, 0x07,
    0x3c, 0, 0, 0, 1, 0x54, 0, 2, 0x0d, 0x04,
];

/// What the trailer of gzip or xz needs to know of a chunk's plain bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plain {
    pub size: u64,
    pub crc: u32,
}

impl Plain {
    pub fn of(bytes: &[u8]) -> Self {
        Self { size: bytes.len() as u64, crc: crc32fast::hash(bytes) }
    }
}

pub struct Joiner<W> {
    out: W,
    compression: Compression,
    splices: bool,
    size: u64,
    /// Not counted for a stream that is spliced.
    compressed_size: u64,
    crc: crc32fast::Hasher,
}

impl<W: Write> Joiner<W> {
    /// `window_log` is that of the largest chunk.
    pub fn new(mut out: W, compression: Compression, framing: Framing, window_log: u32) -> Result<Self> {
        let splices = compression.codec == Codec::Zstd && framing == Framing::OneFrame;
        if splices {
            out.write_all(&ZSTD_MAGIC)?;
            out.write_all(&[0, (window_log as u8 - 10) << 3])?;
        } else if compression.codec == Codec::Gzip {
            out.write_all(&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3])?;
        } else if compression.codec == Codec::Xz {
            out.write_all(&xz::start(window_log))?;
        }
        Ok(Self { out, compression, splices, size: 0, compressed_size: 0, crc: crc32fast::Hasher::new() })
    }

    /// Only the first chunk of a stream may come without glue.
    pub fn append(&mut self, glue: &[u8], mut chunk: impl Read, plain: Plain) -> Result<()> {
        if !self.splices {
            self.compress_glue(glue)?;
            self.compressed_size += io::copy(&mut chunk, &mut self.out)?;
        } else {
            if self.size > 0 || !glue.is_empty() {
                self.glue_and_reset(glue)?;
            }
            self.copy_blocks(chunk)?;
        }
        self.count(plain);
        Ok(())
    }

    /// Ends the stream with some last plain bytes. Returns the size and CRC of the whole stream, uncompressed.
    pub fn finish(mut self, glue: &[u8]) -> Result<Plain> {
        if self.splices {
            self.raw_blocks(glue)?;
            self.count(Plain::of(glue));
            self.out.write_all(&[1, 0, 0])?;
        } else {
            self.compress_glue(glue)?;
        }
        let whole = Plain { size: self.size, crc: self.crc.finalize() };
        if self.compression.codec == Codec::Gzip {
            let empty_last_block = [3, 0];
            let (crc, size) = (whole.crc.to_le_bytes(), (self.size as u32).to_le_bytes());
            self.out.write_all(&[&empty_last_block[..], &crc, &size].concat())?;
        } else if self.compression.codec == Codec::Xz {
            self.out.write_all(&xz::end(self.compressed_size, whole.size, whole.crc))?;
        }
        self.out.flush()?;
        Ok(whole)
    }

    fn count(&mut self, plain: Plain) {
        self.size += plain.size;
        self.crc.combine(&crc32fast::Hasher::new_with_initial_len(plain.crc, plain.size));
    }

    fn compress_glue(&mut self, glue: &[u8]) -> Result<()> {
        if !glue.is_empty() {
            let compressed = self.compression.run(glue)?;
            self.out.write_all(&compressed)?;
            self.compressed_size += compressed.len() as u64;
            self.count(Plain::of(glue));
        }
        Ok(())
    }

    fn glue_and_reset(&mut self, glue: &[u8]) -> Result<()> {
        // The first match copies from eight bytes further back, so those must be zero too.
        if !glue.ends_with(&[0; RESET_ZEROS + 8]) {
            return Err(Error::job("a chunk can only be spliced after a tar header"));
        }
        self.raw_blocks(&glue[..glue.len() - RESET_ZEROS])?;
        self.count(Plain::of(glue));
        Ok(self.out.write_all(&RESET_OFFSETS)?)
    }

    fn raw_blocks(&mut self, bytes: &[u8]) -> io::Result<()> {
        bytes.chunks(LARGEST_BLOCK).try_for_each(|block| {
            self.out.write_all(&((block.len() as u32) << 3).to_le_bytes()[..3])?;
            self.out.write_all(block)
        })
    }

    /// Copies a frame's blocks without its header, and marks none as the last.
    fn copy_blocks(&mut self, mut frame: impl Read) -> Result<()> {
        let mut buffer = vec![0; LARGEST_BLOCK];
        frame.read_exact(&mut buffer[..6])?;
        if buffer[..4] != ZSTD_MAGIC || buffer[4] != 0 {
            return Err(Error::job("a chunk does not start with a plain zstd frame header"));
        }
        loop {
            let mut header = [0; 4];
            frame.read_exact(&mut header[..3])?;
            let fields = u32::from_le_bytes(header);
            let (is_last, is_repeated_byte) = (fields & 1 == 1, (fields >> 1) & 3 == 1);
            let size = if is_repeated_byte { 1 } else { fields as usize >> 3 };
            let block = buffer.get_mut(..size).ok_or_else(|| Error::job("a chunk holds an oversized zstd block"))?;
            frame.read_exact(block)?;
            header[0] &= !1;
            self.out.write_all(&header[..3])?;
            self.out.write_all(block)?;
            if is_last {
                return Ok(());
            }
        }
    }
}
