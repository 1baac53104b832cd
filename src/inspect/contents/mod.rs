//! All that a client acts on in a package of any format, in a form that can be compared.
//!
//! File times and compression are left out. Whatever is not known to be harmless is kept.

mod cpio;
mod deb;
mod rpm;
mod tar;
mod wheel;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use crate::model::{Digest, Error, Format, Result, limits};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    File,
    /// A script or trigger that the package manager runs.
    Script,
    /// A relation, or anything else that the package declares.
    Field,
}

#[derive(Default, PartialEq)]
pub struct Member {
    pub role: Role,
    /// The format's own number for a file, folder, link or device.
    pub file_type: u32,
    /// A file's digest, a link's target or a field's value.
    pub content: String,
    pub mode: u32,
    pub owner: String,
    /// Config flags, capabilities, extended attributes and the like.
    pub attributes: String,
    /// Clients disagree on which of two members with one name counts.
    pub is_repeated: bool,
}

impl Member {
    fn of(role: Role, content: impl ToString) -> Self {
        Self { role, content: content.to_string(), ..Self::default() }
    }
}

/// By path, which is absolute for what a deb or rpm installs. What they declare lies in `DEBIAN/` or `RPM/`.
#[derive(Default)]
pub struct Contents {
    pub members: BTreeMap<String, Member>,
    path_bytes: u64,
}

impl Contents {
    fn add(&mut self, path: String, member: Member) -> Result<()> {
        self.path_bytes += (path.len() + member.content.len() + member.attributes.len()) as u64;
        limits::PACKAGE_PATHS.check(self.path_bytes)?;
        match self.members.entry(path) {
            Entry::Vacant(place) => drop(place.insert(member)),
            Entry::Occupied(mut first) => first.get_mut().is_repeated = true,
        }
        limits::ARCHIVE_ENTRIES.check(self.members.len() as u64)
    }

    /// Joins a second list of the same files, for formats that have several.
    fn merge(&mut self, label: &str, other: Self) {
        for (path, listed) in other.members {
            let member = self.members.entry(path).or_default();
            member.content += &format!("\0{label}:{}", listed.content);
            member.is_repeated |= listed.is_repeated;
        }
    }
}

pub fn contents(package: &Path, format: Format) -> Result<Contents> {
    let (input, mut found) = (open(package)?, Contents::default());
    match format {
        Format::Deb => deb::add(input, &mut found)?,
        Format::Rpm => rpm::add(input, &mut found)?,
        Format::Tarball => tar::add(compressed(input, None)?, "", &mut found)?,
        Format::Wheel => wheel::add(input, &mut found)?,
    }
    Ok(found)
}

/// Equal for packages with the same bytes, but for an rpm's signature.
pub fn unsigned_digest(package: &Path, format: Format) -> Result<Digest> {
    match format {
        Format::Rpm => rpm::unsigned_digest(open(package)?),
        _ => Ok(Digest::of_reader(open(package)?)?.0),
    }
}

fn open(package: &Path) -> Result<BufReader<fs_err::File>> {
    Ok(BufReader::with_capacity(1 << 16, fs_err::File::open(package)?))
}

/// We pick a decoder by the first bytes, and clients by what the package declares. Both must pick the same.
fn compressed(mut input: impl Read, declared: Option<&str>) -> Result<impl Read> {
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

/// Unlike a lossy conversion, it keeps different names apart.
fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| format!("\0{}", bytes.escape_ascii()), String::from)
}

/// Releases of rockpkg break a description's lines at different places.
fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
