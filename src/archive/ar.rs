//! The `ar` format, which is a deb's outer archive.

use std::io::{self, Read, Seek, SeekFrom, Take, Write};

use crate::model::{Error, Result, wording};

pub const MAGIC: &[u8; 8] = b"!<arch>\n";
pub const HEADER_SIZE: usize = 60;
const LARGEST_MEMBER: u64 = 9_999_999_999;

/// Appends a member whose size is known only once `write` has run.
pub fn append<W: Write + Seek>(
    out: &mut W,
    name: &str,
    time: u32,
    write: impl FnOnce(&mut W) -> Result<()>,
) -> Result<()> {
    let start = out.stream_position()?;
    out.write_all(&[0; HEADER_SIZE])?;
    write(out)?;
    let end = out.stream_position()?;
    let size = end - start - HEADER_SIZE as u64;
    out.seek(SeekFrom::Start(start))?;
    out.write_all(header(name, time, size)?.as_bytes())?;
    out.seek(SeekFrom::Start(end))?;
    Ok(out.write_all(&b"\n"[..(size % 2) as usize])?)
}

fn header(name: &str, time: u32, size: u64) -> Result<String> {
    if size > LARGEST_MEMBER {
        let (size, most) = (wording::size(size), wording::size(LARGEST_MEMBER));
        return Err(Error::job(format!("it compresses to {size}, and a deb holds at most {most}"))
            .help("move some of its files to `[package.dev]` or `[package.target]`, or into a second recipe"));
    }
    Ok(format!("{name:<16}{time:<12}0     0     100644  {size:<10}`\n"))
}

fn field(header: &[u8], range: std::ops::Range<usize>) -> Option<&str> {
    str::from_utf8(header.get(range)?).ok().map(str::trim_end)
}

/// The size of a member, if its header is valid.
pub fn size_in(header: &[u8]) -> Option<u64> {
    field(header, 48..58)?.parse().ok().filter(|_| field(header, 58..60) == Some("`"))
}

/// Calls `visit` with each member's name and bytes, for as long as it returns true.
pub fn for_each_member<R: Read>(
    mut input: R,
    mut visit: impl FnMut(&str, &mut Take<&mut R>) -> Result<bool>,
) -> Result<()> {
    let damaged = || Error::input("it is cut short or damaged");
    let mut magic = [0; 8];
    if input.read_exact(&mut magic).is_err() || magic != *MAGIC {
        return Err(Error::input("it is not an ar archive"));
    }
    loop {
        let mut header = Vec::new();
        input.by_ref().take(HEADER_SIZE as u64).read_to_end(&mut header)?;
        if header.is_empty() {
            return Ok(());
        }
        let size = size_in(&header).ok_or_else(damaged)?;
        let mut member = input.by_ref().take(size);
        if !visit(field(&header, 0..16).ok_or_else(damaged)?.trim_end_matches('/'), &mut member)? {
            return Ok(());
        }
        io::copy(&mut member, &mut io::sink())?;
        if member.limit() > 0 {
            return Err(damaged());
        }
        io::copy(&mut input.by_ref().take(size % 2), &mut io::sink())?;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_member_too_large_for_its_size_field_is_refused() {
        assert_eq!(super::header("data.tar.zst", 0, 9_999_999_999).unwrap().len(), 60);
        let error = super::header("data.tar.zst", 0, 10_000_000_000).unwrap_err();
        assert!(error.help.as_ref().unwrap().contains("second recipe"));
    }
}
