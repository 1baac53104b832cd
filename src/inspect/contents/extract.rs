//! Streams one file out of a deb or rpm, and reads no further.

use std::io::{BufReader, Read};
use std::path::Path;

use super::member::text;
use super::{cpio, rpm};
use crate::archive::{ar, decompress, for_each_tar_entry};
use crate::inspect::rpm::read as read_rpm;
use crate::model::{Error, Format, Result, limits};

/// Calls `take` with the size and bytes of the first regular file that has one of these absolute paths.
/// Of a file's hard links only one has the bytes, so give them all. Returns whether there was one.
pub fn extract(
    package: &Path,
    format: Format,
    paths: &[String],
    mut take: impl FnMut(u64, &mut dyn Read) -> Result<()>,
) -> Result<bool> {
    let (mut input, mut is_found) = (BufReader::with_capacity(1 << 16, fs_err::File::open(package)?), false);
    let mut visit = |path: String, size: u64, data: &mut dyn Read| -> Result<bool> {
        is_found = size > 0 && paths.contains(&path);
        if is_found { take(size, data).map(|()| false) } else { Ok(true) }
    };
    if format == Format::Rpm {
        let listed = rpm::payload_files(&read_rpm(&mut input)?)?;
        let listed: Vec<(&str, u64)> = listed.iter().map(|(path, size)| (path.as_str(), *size)).collect();
        cpio::for_each_member(&mut decompress(input, &limits::ARCHIVE_UNPACKED)?, &listed, visit)?;
    } else {
        ar::for_each_member(input, |name, member| match name.starts_with("data.tar") {
            true => for_each_in_tar(member, &mut visit).map(|()| false),
            false => Ok(true),
        })?;
    }
    Ok(is_found)
}

/// Goes on for as long as `visit` returns true.
fn for_each_in_tar(input: impl Read, mut visit: impl FnMut(String, u64, &mut dyn Read) -> Result<bool>) -> Result<()> {
    let mut is_stopped = false;
    let walked = for_each_tar_entry(input, &limits::ARCHIVE_UNPACKED, |entry| {
        let name = text(&entry.path_bytes());
        is_stopped = !visit(name.strip_prefix('.').unwrap_or(&name).into(), entry.size(), entry)?;
        // Only an error ends the walk early.
        if is_stopped { Err(Error::interrupted()) } else { Ok(()) }
    });
    if is_stopped { Ok(()) } else { walked }
}
