//! Checks that an archive is compressed as its package declares.

use std::io::{Cursor, Read};

use crate::model::{Error, Result};

/// We pick a decoder by the first bytes, and clients by what the package declares, so the two must agree.
pub fn compressed(mut input: impl Read, declared: Option<&str>) -> Result<impl Read> {
    let mut start = Vec::new();
    input.by_ref().take(512).read_to_end(&mut start)?;
    let names: &[&str] = match start[..] {
        // tar takes a valid header for one, whatever it starts with.
        _ if start.get(257..262) == Some(b"ustar") => &[],
        [0x1f, 0x8b, ..] => &["gz", "gzip"],
        [0x28, 0xb5, 0x2f, 0xfd, ..] => &["zst", "zstd"],
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => &["xz"],
        _ => &[],
    };
    match declared.map_or(!names.is_empty(), |name| names.contains(&name)) {
        true => Ok(Cursor::new(start).chain(input)),
        false => Err(Error::job("an archive in it is not compressed as it says, with gzip, zstd or xz")),
    }
}
