//! A checksum as another tool's index gives it. Its length tells its algorithm.

use std::io::{BufRead, BufReader, Read};
use std::str::FromStr;

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA224, SHA256, SHA384, SHA512};
use md5::{Digest as _, Md5};
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::error::{Error, Result};

/// Each algorithm's names, of which apt's is the first, and its number of hex digits.
const ALGORITHMS: [(&[&str], usize); 6] = [
    (&["MD5Sum", "MD5"], 32),
    (&["SHA1", "SHA"], 40),
    (&["SHA224"], 56),
    (&["SHA256"], 64),
    (&["SHA384"], 96),
    (&["SHA512"], 128),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Checksum(String);

impl Checksum {
    /// `algorithm` is its name in an apt or rpm-md index.
    pub fn new(algorithm: &str, digits: &str) -> Result<Self> {
        let shown = |text: &str| format!("{:.80}", text.escape_debug().to_string());
        // Counting has no branch for each digit, and an index has a checksum for each package.
        let is_hex = digits.bytes().filter(u8::is_ascii_hexdigit).count() == digits.len();
        match ALGORITHMS.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(algorithm))) {
            None => Err(Error::job(format!("`{}` is not a type of checksum", shown(algorithm)))),
            Some((_, length)) if digits.len() == *length && is_hex => Ok(Self(digits.to_ascii_lowercase())),
            Some(_) => Err(Error::job(format!("`{}` is not a checksum of the type {algorithm}", shown(digits)))),
        }
    }

    /// The algorithm's name in an apt index.
    pub fn algorithm(&self) -> &'static str {
        ALGORITHMS.iter().find(|(_, length)| *length == self.0.len()).map_or("", |(names, _)| names[0])
    }

    /// Whether it is MD5 or SHA-1.
    pub fn is_weak(&self) -> bool {
        self.0.len() <= 40
    }

    /// Reads to the end, and compares.
    pub fn matches(&self, input: impl Read) -> Result<bool> {
        let mut hasher = Context::new(match self.algorithm() {
            "MD5Sum" => {
                let mut hasher = Md5::new();
                for_each_block(input, |bytes| hasher.update(bytes))?;
                return Ok(hex::encode(hasher.finalize()) == self.0);
            }
            "SHA1" => &SHA1_FOR_LEGACY_USE_ONLY,
            "SHA224" => &SHA224,
            "SHA384" => &SHA384,
            "SHA512" => &SHA512,
            _ => &SHA256,
        });
        for_each_block(input, |bytes| hasher.update(bytes))?;
        Ok(hex::encode(hasher.finish()) == self.0)
    }
}

fn for_each_block(input: impl Read, mut visit: impl FnMut(&[u8])) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 17, input);
    while let bytes @ [_, ..] = input.fill_buf()? {
        let length = bytes.len();
        visit(bytes);
        input.consume(length);
    }
    Ok(())
}

impl From<Digest> for Checksum {
    fn from(digest: Digest) -> Self {
        Self(digest.to_string())
    }
}

impl FromStr for Checksum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new("SHA256", text)
    }
}

impl std::fmt::Display for Checksum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
