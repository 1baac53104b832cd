//! Reads anyone's rpm, up to its payload.

use std::io::Read;
use std::ops::Range;

use rpm::{DependencyFlags, IndexSignatureTag, IndexTag, PackageMetadata};

use super::identity::Identity;
use crate::model::{Constraint, Dependency, Digest, Error, Hashing, Relation, Result, limits};

pub const MAGIC: &[u8] = &[0xed, 0xab, 0xee, 0xdb];
pub const LEAD_SIZE: u64 = 96;
const STRING: u64 = 6;
const STRING_ARRAY: u64 = 8;
const TRANSLATED_STRING: u64 = 9;

pub struct Rpm {
    pub metadata: PackageMetadata,
    pub identity: Identity,
    pub lead_and_signature: Vec<u8>,
    /// The main header, which the signature covers, and where it lies in the file.
    pub header: Vec<u8>,
    pub header_range: Range<usize>,
}

pub struct RpmFile {
    pub path: String,
    pub mode: u32,
    pub is_folder: bool,
    pub is_ghost: bool,
    /// Equal for files that rpm lets two packages share.
    pub content: String,
}

fn damaged() -> Error {
    Error::input("its header is cut short or damaged")
}

pub fn read_lead_and_signature(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if take(input, LEAD_SIZE, &mut bytes).is_err() || !bytes.starts_with(MAGIC) {
        return Err(Error::input("it is not an rpm"));
    }
    take_header(input, &mut bytes)?;
    take(input, (bytes.len().next_multiple_of(8) - bytes.len()) as u64, &mut bytes)?;
    Ok(bytes)
}

/// Leaves `input` at the start of the payload.
pub fn read(input: &mut impl Read) -> Result<Rpm> {
    let (lead_and_signature, mut header) = (read_lead_and_signature(input)?, Vec::new());
    take_header(input, &mut header)?;
    let metadata = PackageMetadata::parse(&mut lead_and_signature.as_slice().chain(&header[..]));
    let metadata = metadata.map_err(|error| Error::from(error).blame_input())?;
    let (identity, start) = (identity(&metadata).map_err(Error::blame_input)?, lead_and_signature.len());
    Ok(Rpm { metadata, identity, header_range: start..start + header.len(), header, lead_and_signature })
}

fn take(input: &mut impl Read, length: u64, bytes: &mut Vec<u8>) -> Result<()> {
    if input.take(length).read_to_end(bytes)? as u64 == length { Ok(()) } else { Err(damaged()) }
}

/// The rpm crate trusts a header's sizes and offsets, so they are checked here first.
fn take_header(input: &mut impl Read, bytes: &mut Vec<u8>) -> Result<()> {
    let word = |bytes: &[u8], index: usize| u64::from(u32::from_be_bytes(bytes.as_chunks().0[index]));
    let start = bytes.len();
    take(input, 16, bytes)?;
    let (tags, data_size) = (word(&bytes[start..], 2), word(&bytes[start..], 3));
    limits::RPM_TAGS.check(tags)?;
    limits::RPM_HEADER.check(data_size)?;
    take(input, 16 * tags + data_size, bytes)?;
    let (entries, data) = bytes[start + 16..].split_at(16 * tags as usize);
    let (mut claimed, mut strings) = (0, 0);
    for entry in entries.chunks(16) {
        let (rest, count) = (data.get(word(entry, 2) as usize..).ok_or_else(damaged)?, word(entry, 3));
        let length = match word(entry, 1) {
            kind @ (STRING | STRING_ARRAY | TRANSLATED_STRING) => {
                let count = if kind == STRING { 1 } else { count };
                strings += count;
                limits::RPM_STRINGS.check(strings)?;
                let mut ends = rest.iter().enumerate().filter(|(_, byte)| **byte == 0);
                count
                    .checked_sub(1)
                    .map_or(Some(0), |last| Some(ends.nth(last as usize)?.0 as u64 + 1))
                    .ok_or_else(damaged)?
            }
            kind => count * [1, 1, 1, 2, 4, 8].get(kind as usize).unwrap_or(&1),
        };
        // The total is limited too, since the rpm crate copies overlapping data for each tag.
        claimed += length;
        if length > rest.len() as u64 || claimed > data_size {
            return Err(damaged());
        }
    }
    Ok(())
}

fn identity(metadata: &PackageMetadata) -> Result<Identity> {
    let epoch =
        metadata.get_epoch().ok().filter(|epoch| *epoch > 0).map(|epoch| format!("{epoch}:")).unwrap_or_default();
    let requires = metadata.get_requires()?.into_iter().filter(|required| !required.name.starts_with("rpmlib("));
    let mut depends: Vec<Vec<Dependency>> = requires.map(|required| vec![dependency(required)]).collect();
    depends.sort();
    depends.dedup();
    let name = metadata.get_name()?;
    let mut provides: Vec<Dependency> = metadata.get_provides()?.into_iter().map(dependency).collect();
    provides.retain(|provided| provided.name != name);
    Identity {
        name: name.into(),
        version: format!("{epoch}{}-{}", metadata.get_version()?, metadata.get_release()?),
        arch: if metadata.is_source_package() { "src" } else { metadata.get_arch()? }.into(),
        depends,
        provides,
        displaces: metadata
            .get_conflicts()?
            .into_iter()
            .chain(metadata.get_obsoletes()?)
            .map(|other| other.name)
            .collect(),
    }
    .checked()
}

/// Whether `primary.xml` lists the path. Clients look for a required path there first, and in the file lists only if
/// they must.
pub fn is_in_primary(path: &str) -> bool {
    path.starts_with("/etc/") || path.contains("bin/") || path == "/usr/lib/sendmail"
}

pub fn relation(flags: DependencyFlags) -> Option<Relation> {
    match [DependencyFlags::LESS, DependencyFlags::EQUAL, DependencyFlags::GREATER].map(|flag| flags.contains(flag)) {
        [true, false, false] => Some(Relation::Below),
        [true, true, false] => Some(Relation::AtMost),
        [false, true, false] => Some(Relation::Exactly),
        [false, true, true] => Some(Relation::AtLeast),
        [false, false, true] => Some(Relation::Above),
        _ => None,
    }
}

fn dependency(found: rpm::Dependency) -> Dependency {
    let version =
        relation(found.flags).filter(|_| !found.version.is_empty()).map(|relation| Constraint(relation, found.version));
    Dependency { name: found.name, version }
}

impl Rpm {
    pub fn files(&self) -> Result<Vec<RpmFile>> {
        Ok(self.iter_files()?.collect())
    }

    pub fn iter_files(&self) -> Result<impl Iterator<Item = RpmFile>> {
        const GHOST: u32 = 1 << 6;
        let header = &self.metadata.header;
        let modes = header.get_entry_data_as_u16_array(IndexTag::RPMTAG_FILEMODES).unwrap_or_default();
        let flags = header.get_entry_data_as_u32_array(IndexTag::RPMTAG_FILEFLAGS).unwrap_or_default();
        let [digests, links] = [IndexTag::RPMTAG_FILEDIGESTS, IndexTag::RPMTAG_FILELINKTOS]
            .map(|tag| header.get_entry_data_as_string_array(tag).unwrap_or_default());
        let paths = self.metadata.get_file_paths_split()?;
        // Without a limit, many names in one long folder could expand a small header to gigabytes.
        limits::PACKAGE_PATHS.check(paths.iter().map(|(folder, name)| (folder.len() + name.len()) as u64).sum())?;
        let file = move |(index, (folder, name)): (usize, (&str, &str))| RpmFile {
            path: [folder, name].concat(),
            mode: modes.get(index).map_or(0, |mode| u32::from(mode & 0o7777)),
            is_folder: modes.get(index).is_some_and(|mode| mode & 0o170_000 == 0o040_000),
            is_ghost: flags.get(index).is_some_and(|flags| flags & GHOST != 0),
            content: [&digests, &links].map(|all| all.get(index).copied().unwrap_or_default()).concat(),
        };
        Ok(paths.into_iter().enumerate().map(file))
    }

    /// The OpenPGP signatures over the main header.
    pub fn signatures(&self) -> Vec<Vec<u8>> {
        self.metadata.raw_signatures().unwrap_or_default().into_iter().map(|signature| signature.into_owned()).collect()
    }

    /// The header's digest. It identifies the package regardless of its signature, since the header holds every file's
    /// digest.
    pub fn content(&self) -> Digest {
        Digest::of(&self.header)
    }

    /// Compares the header, and the payload that was read through `payload`, with the digests that the rpm holds of them.
    pub fn check_digests<T>(&self, payload: &Hashing<T>) -> Result<()> {
        let signature = &self.metadata.signature;
        let of_header = signature.get_entry_data_as_string(IndexSignatureTag::RPMSIGTAG_SHA256).ok();
        let of_payload =
            self.metadata.header.get_entry_data_as_string_array(IndexTag::RPMTAG_PAYLOADSHA256).unwrap_or_default();
        let size = signature.get_entry_data_as_u32(IndexSignatureTag::RPMSIGTAG_SIZE).ok();
        let is_intact = of_header.is_none_or(|digest| digest == self.content().to_string())
            && of_payload.first().is_none_or(|digest| digest.len() != 64 || **digest == payload.digest().to_string())
            && size.is_none_or(|size| u64::from(size) == self.header.len() as u64 + payload.length);
        if is_intact { Ok(()) } else { Err(Error::input("it is cut short or damaged: its own digests do not match")) }
    }
}
