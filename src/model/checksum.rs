//! A checksum as another tool's index gives it: SHA-256 or SHA-512.

use std::io::{BufRead, BufReader, Read};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha512};

use super::digest::Digest;
use super::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Checksum(String);

impl Checksum {
    /// The algorithm's name in an apt index.
    pub fn algorithm(&self) -> &'static str {
        if self.0.len() == 64 { "SHA256" } else { "SHA512" }
    }

    /// Reads to the end, and compares.
    pub fn matches(&self, input: impl Read) -> Result<bool> {
        if self.0.len() == 64 {
            return Ok(*self == Digest::of_reader(input)?.0.into());
        }
        let (mut input, mut hasher) = (BufReader::with_capacity(1 << 17, input), Sha512::new());
        while let bytes @ [_, ..] = input.fill_buf()? {
            let length = bytes.len();
            hasher.update(bytes);
            input.consume(length);
        }
        Ok(hex::encode(hasher.finalize()) == self.0)
    }
}

impl From<Digest> for Checksum {
    fn from(digest: Digest) -> Self {
        Self(digest.to_string())
    }
}

impl FromStr for Checksum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match [64, 128].contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit()) {
            true => Ok(Self(text.to_lowercase())),
            false => Err(Error::job(format!(
                "`{:.80}` is not a SHA-256 or SHA-512 checksum",
                text.escape_debug().to_string()
            ))
            .help("weaker ones prove nothing; ask the repository's owner to publish SHA-256")),
        }
    }
}

impl std::fmt::Display for Checksum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
