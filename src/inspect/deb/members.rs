//! Checks that a deb's archives are whole, and in the order and compression that dpkg expects.

use std::io::{self, Cursor, Read};

use super::parse::for_each_path;
use crate::archive::{ar, compression_ending, decompress};
use crate::model::{Context, Error, Result, limits, wording};

/// What a deb starts with, in this order, each with the endings that it may have.
const MEMBERS: [(&str, &[&str]); 3] = [
    ("debian-binary", &[""]),
    ("control.tar", &["", ".gz", ".xz", ".zst"]),
    ("data.tar", &["", ".gz", ".xz", ".zst", ".bz2", ".lzma"]),
];

/// Decompresses every member, since a deb has no other checksums, and a damaged one could not be replaced once
/// published.
pub fn check(input: impl Read) -> Result<()> {
    let misplaced = |message: String| Error::input(message).help("build it again with `dpkg-deb`");
    let mut next = 0;
    ar::for_each_member(input, |name, member| {
        let Some((stem, endings)) = MEMBERS.get(next) else {
            return match MEMBERS.iter().find(|(stem, _)| name.starts_with(stem)) {
                Some((stem, _)) => Err(misplaced(format!("it has a second {stem}"))),
                None => Ok(true),
            };
        };
        if next > 0 && name.starts_with('_') {
            return Ok(true);
        }
        let Some(ending) = name.strip_prefix(stem).filter(|ending| endings.contains(ending)) else {
            let expected = wording::list(endings.iter().map(|ending| format!("{stem}{ending}")), ", ");
            return Err(misplaced(format!("it has `{}` where dpkg expects {expected}", name.escape_debug())));
        };
        let (start, member) = peek(member)?;
        if next == 0 && !start.starts_with(b"2.") {
            return Err(misplaced("it is not of the deb format 2".into()));
        }
        // dpkg goes by the name, though its zlib passes plain bytes through.
        if ending != ending_of(&start) && (ending, ending_of(&start)) != (".gz", "") {
            return Err(misplaced(format!("its {name} is not compressed as its name says")));
        }
        read_whole(member, *stem == "data.tar").context(|| format!("its {name} cannot be read"))?;
        next += 1;
        Ok(true)
    })
}

fn read_whole(member: impl Read, is_data: bool) -> Result<()> {
    let (start, mut plain) = peek(decompress(member, &limits::ARCHIVE_UNPACKED)?)?;
    if !ending_of(&start).is_empty() {
        return Err(Error::input("it is compressed twice"));
    }
    if is_data {
        for_each_path(&mut plain, |_| {})?;
    }
    Ok(io::copy(&mut plain, &mut io::sink()).map(drop)?)
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut input: impl Read) -> Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    input.by_ref().take(6).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(input)))
}

fn ending_of(start: &[u8]) -> &'static str {
    compression_ending(start).unwrap_or_default()
}
