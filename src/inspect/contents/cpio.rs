//! The data of each file in an rpm's payload. rpm takes all else from the header.

use std::io::{self, Read};

use super::member::{Contents, Member, Role, text};
use crate::model::{Digest, Error, Result, limits};

/// `listed` has the path and size of each file in the header, which a large package's members refer to.
pub fn read(mut input: impl Read, listed: &[(&str, u64)]) -> Result<Contents> {
    let mut found = Contents::default();
    for_each_member(&mut input, listed, |path, _, data| {
        found.add(path, Member::of(Role::File, Digest::of_reader(data)?.0)).map(|()| true)
    })?;
    // A decoder checks its stream at the end.
    io::copy(&mut input, &mut io::sink())?;
    Ok(found)
}

/// Calls `visit` with each member's path, size and data, for as long as it returns true.
pub fn for_each_member(
    mut input: impl Read,
    listed: &[(&str, u64)],
    mut visit: impl FnMut(String, u64, &mut dyn Read) -> Result<bool>,
) -> Result<()> {
    for count in 1.. {
        limits::ARCHIVE_ENTRIES.check(count)?;
        let (path, size) = match &take(&mut input, 6)?[..] {
            b"070701" => {
                let fields = take(&mut input, 104)?;
                let (size, name_size) = (number(&fields[48..56])?, number(&fields[88..96])?);
                limits::ARCHIVE_NAME.check(name_size)?;
                let name = take(&mut input, name_size)?;
                skip_padding(&mut input, 110 + name_size)?;
                match name.strip_suffix(b"\0").ok_or_else(damaged)? {
                    b"TRAILER!!!" => break,
                    name => (text(name.strip_prefix(b".").unwrap_or(name)), size),
                }
            }
            b"07070X" => {
                let (path, size) = listed.get(number(&take(&mut input, 8)?)? as usize).ok_or_else(damaged)?;
                skip_padding(&mut input, 14)?;
                (String::from(*path), *size)
            }
            _ => return Err(damaged()),
        };
        let mut data = input.by_ref().take(size);
        if !visit(path, size, &mut data)? {
            break;
        }
        io::copy(&mut data, &mut io::sink())?;
        skip_padding(&mut input, size)?;
    }
    Ok(())
}

fn damaged() -> Error {
    Error::job("its payload is cut short or damaged")
}

fn take(input: &mut impl Read, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(length).read_to_end(&mut bytes)? as u64 == length { Ok(bytes) } else { Err(damaged()) }
}

fn skip_padding(input: &mut impl Read, after: u64) -> Result<()> {
    take(input, after.wrapping_neg() % 4).map(drop)
}

fn number(digits: &[u8]) -> Result<u64> {
    str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, 16).ok()).ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use crate::archive::cpio;
    use crate::model::Entry;

    #[test]
    fn the_form_for_large_packages_reads_like_the_usual_one() {
        let link = Entry::link("lib/a.so", "a.so.1");
        let inode = cpio::Inode { number: 2, names: 1, has_data: true };
        let members = [cpio::member("./opt/", &link, inode, 0), cpio::stripped_member(&link, 1, inode)];
        let [usual, stripped] = members.map(|member| {
            let bytes = [member.header, vec![0; member.padding], cpio::trailer()].concat();
            super::read(&bytes[..], &[("/opt", 0), ("/opt/lib/a.so", 6)]).unwrap().members
        });
        assert!(usual.keys().eq(["/opt/lib/a.so"]) && usual == stripped);
    }
}
