//! Unpacks others' archives so that nothing lands outside the folder.

use std::cell::Cell;
use std::fs::Permissions;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use super::{Metered, decompress};
use crate::model::limits::{self, Limit};
use crate::model::{Context, Error, Result};
use crate::store::{atomic, read_limited};

/// Unpacks a zip file, or a tar archive of any compression.
pub fn unpack(archive: &Path, into: &Path) -> Result<()> {
    let mut file = fs_err::File::open(archive)?;
    let mut magic = [0; 4];
    let is_zip = file.read_exact(&mut magic).is_ok() && magic == *b"PK\x03\x04";
    file.rewind()?;
    if is_zip { unpack_zip(file, into) } else { unpack_tar(file, into) }
}

pub fn unpack_tar(input: impl Read, into: &Path) -> Result<()> {
    fs_err::create_dir_all(into)?;
    for_each_tar_entry(input, &limits::ARCHIVE_UNPACKED, |entry| {
        if !is_unpacked(entry)? {
            return Ok(());
        }
        let path = place_inside(into, &entry.path()?)?;
        match entry.header().entry_type() {
            EntryType::Directory => make_folder(&path, entry.header().mode()?),
            EntryType::Link => {
                let original = place_inside(into, &entry.link_name()?.unwrap_or_default())?;
                atomic::if_present(fs_err::remove_file(&path))?;
                Ok(fs_err::hard_link(original, path)?)
            }
            _ => Ok(entry.unpack(path).map(drop)?),
        }
    })
}

/// Devices and pipes are left out.
pub(super) fn is_unpacked(entry: &mut tar::Entry<'_, impl Read>) -> Result<bool> {
    let kind = entry.header().entry_type();
    if kind.is_character_special() || kind.is_block_special() || kind.is_fifo() || kind.is_pax_global_extensions() {
        return Ok(false);
    }
    // The tar crate would write such a file's map of holes into it, under another name.
    if entry
        .pax_extensions()?
        .into_iter()
        .flatten()
        .flatten()
        .any(|field| field.key_bytes().starts_with(b"GNU.sparse."))
    {
        return Err(Error::input(format!(
            "its member `{}` is a sparse file in the pax format",
            entry.path()?.display()
        ))
        .help("pack it again with `tar --format=gnu`, or without `--sparse`"));
    }
    Ok(true)
}

/// The tar crate reads a long name into memory whole, so the bytes between two members' data are counted.
pub struct HeaderGuard<'a> {
    inner: Metered<Box<dyn Read + 'a>>,
    header_bytes: &'a Cell<Option<u64>>,
}

impl Read for HeaderGuard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.header_bytes.set(self.header_bytes.get().map(|so_far| so_far + length as u64));
        limits::ARCHIVE_NAME.check(self.header_bytes.get().unwrap_or(0))?;
        Ok(length)
    }
}

/// The archive may be compressed. `limit` is on its size once unpacked.
pub fn for_each_tar_entry(
    input: impl Read,
    limit: &'static Limit,
    mut visit: impl FnMut(&mut tar::Entry<'_, HeaderGuard<'_>>) -> Result<()>,
) -> Result<()> {
    let (header_bytes, mut unpacked) = (Cell::new(Some(0)), 0u64);
    let mut archive = tar::Archive::new(HeaderGuard { inner: decompress(input, limit)?, header_bytes: &header_bytes });
    archive.set_preserve_permissions(true);
    for (index, entry) in archive.entries()?.enumerate() {
        limits::ARCHIVE_ENTRIES.check(index as u64 + 1)?;
        let mut entry = entry?;
        // A sparse file is larger than its bytes in the archive.
        unpacked = unpacked.saturating_add(entry.size());
        limit.check(unpacked)?;
        header_bytes.set(None);
        visit(&mut entry)?;
        io::copy(&mut entry, &mut io::sink())?;
        header_bytes.set(Some(0));
    }
    Ok(())
}

fn unpack_zip(file: fs_err::File, into: &Path) -> Result<()> {
    fs_err::create_dir_all(into)?;
    let mut archive = zip::ZipArchive::new(io::BufReader::new(file))?;
    limits::ARCHIVE_ENTRIES.check(archive.len() as u64)?;
    limits::ARCHIVE_UNPACKED
        .check(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let path = place_inside(into, Path::new(&*String::from_utf8_lossy(entry.name_raw())))?;
        let mode = entry.unix_mode().map(|mode| mode & 0o755);
        if entry.is_dir() {
            make_folder(&path, mode.unwrap_or(0o755))?;
            continue;
        }
        atomic::if_present(fs_err::remove_file(&path))?;
        if entry.is_symlink() {
            let to = read_limited(entry, &limits::ARCHIVE_NAME)?;
            fs_err::os::unix::fs::symlink(&*String::from_utf8_lossy(&to), &path)?;
        } else {
            let mut file = fs_err::File::create(&path)?;
            unpacked += io::copy(&mut Metered::new(&mut entry, &limits::ARCHIVE_UNPACKED), &mut file)
                .context(|| path.display())?;
            limits::ARCHIVE_UNPACKED.check(unpacked)?;
            file.set_permissions(Permissions::from_mode(mode.unwrap_or(0o644) | 0o600))?;
        }
    }
    Ok(())
}

/// Makes the folders above a member, and returns its path if that is really inside `root`.
fn place_inside(root: &Path, name: &Path) -> Result<PathBuf> {
    let outside = || {
        Error::input(format!("its member `{}` leads out of the folder", name.display()))
            .help("get the archive from its maker again")
    };
    let mut path = root.to_owned();
    for part in name.components().filter(|part| *part != Component::CurDir) {
        let Component::Normal(part) = part else { return Err(outside()) };
        match atomic::if_present(path.symlink_metadata())? {
            None => fs_err::create_dir(&path)?,
            Some(found) if found.is_symlink() && path != root => {
                let root = fs_err::canonicalize(root)?;
                path.canonicalize().ok().filter(|real| real.starts_with(root)).ok_or_else(outside)?;
            }
            Some(_) => {}
        }
        path.push(part);
    }
    Ok(path)
}

fn make_folder(path: &Path, mode: u32) -> Result<()> {
    if path.is_symlink() {
        return Ok(());
    }
    fs_err::create_dir_all(path)?;
    // We must be able to write the members that follow.
    Ok(fs_err::set_permissions(path, Permissions::from_mode(mode & 0o7777 | 0o700))?)
}
