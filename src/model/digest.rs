//! SHA-256, which names everything that we store. It uses aws-lc, which is twice as fast as `sha2` on a CPU without SHA
//! instructions.

use std::fmt;
use std::io::{self, Read, Write};
use std::str::FromStr;

use aws_lc_rs::digest::{Context, SHA256};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The help for a download whose checksum is missing.
    pub const HOW_TO_FIND: &str = "`rockpkg build` fetches the file, and prints the line to paste";

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_library(aws_lc_rs::digest::digest(&SHA256, bytes.as_ref()))
    }

    fn from_library(digest: aws_lc_rs::digest::Digest) -> Self {
        Self(digest.as_ref().try_into().expect("a SHA-256 digest has 32 bytes"))
    }

    /// The digest of a value's JSON form.
    pub fn of_value(value: &impl Serialize) -> Self {
        let mut hashing = Hashing::new(io::sink());
        serde_json::to_writer(io::BufWriter::new(&mut hashing), value).expect("our values have a JSON form");
        hashing.digest()
    }

    /// Reads to the end, and returns the digest and the length.
    pub fn of_reader(reader: impl Read) -> io::Result<(Self, u64)> {
        let mut hashing = Hashing::new(io::sink());
        io::copy(&mut io::BufReader::with_capacity(1 << 17, reader), &mut hashing)?;
        Ok((hashing.digest(), hashing.length))
    }

    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = [0; 64];
        hex::encode_to_slice(self.0, &mut text).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim(), &mut bytes).map(|()| Self(bytes)).map_err(|_| {
            Error::input(format!("`{text}` is not a SHA-256 checksum"))
                .help("give the 64 hex digits that `sha256sum` prints")
        })
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A reader or writer that hashes and counts what passes through it.
pub struct Hashing<T> {
    pub inner: T,
    pub length: u64,
    hasher: Context,
}

impl<T> Hashing<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, length: 0, hasher: Context::new(&SHA256) }
    }

    pub fn digest(&self) -> Digest {
        Digest::from_library(self.hasher.clone().finish())
    }

    fn record(&mut self, bytes: &[u8]) -> usize {
        self.hasher.update(bytes);
        self.length += bytes.len() as u64;
        bytes.len()
    }
}

impl<T: Read> Read for Hashing<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        Ok(self.record(&buffer[..length]))
    }
}

impl<T: Write> Write for Hashing<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.inner.write(bytes)?;
        Ok(self.record(&bytes[..length]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
