//! Decodes a new chunk as it will be spliced into a package, and compares the result with its input.

use std::io::{self, Read, Seek, Write};

use xxhash_rust::xxh3::Xxh3Default;

use super::codec::{Codec, Compression, window_log};
use super::deflate::decoded_wrongly;
use super::join::{Framing, Joiner, Plain};
use crate::model::Result;

/// Hashes the uncompressed bytes as they are read. It uses XXH3, so that the check does not cost a second SHA-256.
#[derive(Default)]
pub struct PlainCheck {
    hasher: Xxh3Default,
    crc: crc32fast::Hasher,
    size: u64,
}

/// Decoded before the chunk, to change the decoder's repeat offsets as a real preceding file would.
const PREAMBLE: &[u8] = b"a decoy, a decoy, a decoy; with matches: with matches: with matches, and a decoy";
const HEADER: &[u8] = &[0; 512];

impl PlainCheck {
    pub fn update(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.crc.update(bytes);
        self.size += bytes.len() as u64;
    }

    pub fn plain(&self) -> Plain {
        Plain { size: self.size, crc: self.crc.clone().finalize() }
    }

    pub fn check(&self, compression: Compression, chunk: impl Read) -> Result<()> {
        let mut decoded = Decoded { skip: PREAMBLE.len() + HEADER.len(), hasher: Xxh3Default::new() };
        let splice = |out: &mut dyn Write| {
            let mut joiner = Joiner::new(out, compression, Framing::OneFrame, window_log(self.size))?;
            joiner.append(&[], &compression.run(PREAMBLE)?[..], Plain::of(PREAMBLE))?;
            joiner.append(HEADER, chunk, self.plain())?;
            joiner.finish(&[])
        };
        match compression.codec {
            Codec::Zstd => splice(&mut zstd::stream::write::Decoder::new(&mut decoded)?).map(drop)?,
            Codec::Gzip => {
                let mut decoder = flate2::write::GzDecoder::new(&mut decoded);
                splice(&mut decoder)?;
                decoder.try_finish()?;
            }
            // Its decoder can only be read from, so the stream goes through a file.
            Codec::Xz => {
                let mut stream = tempfile::tempfile()?;
                splice(&mut stream)?;
                stream.rewind()?;
                io::copy(&mut lzma_rust2::XzReader::new(io::BufReader::new(stream), false), &mut decoded)?;
            }
        }
        if decoded.hasher.digest128() == self.hasher.digest128() { Ok(()) } else { Err(decoded_wrongly()) }
    }
}

struct Decoded {
    skip: usize,
    hasher: Xxh3Default,
}

impl Write for Decoded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self.skip.min(bytes.len());
        self.skip -= skipped;
        self.hasher.update(&bytes[skipped..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::compress::codec::Effort;

    #[test]
    fn a_chunk_of_other_bytes_is_not_trusted() {
        for codec in Codec::ALL {
            let compression = Compression { codec, effort: Effort::Fast };
            let mut check = PlainCheck::default();
            check.update(&[7; 5000]);
            assert!(check.check(compression, &compression.run(&[7; 5000]).unwrap()[..]).is_ok());
            assert!(check.check(compression, &compression.run(&[8; 5000]).unwrap()[..]).is_err());
        }
    }
}
