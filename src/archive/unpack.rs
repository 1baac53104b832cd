//! Unpacks others' archives so that nothing lands outside the folder.

use std::cell::Cell;
use std::fs::Permissions;
use std::io::{self, Read, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use super::decompress::{LimitedReader, decompress};
use crate::model::limits::Limit;
use crate::model::{Context, Error, Result, limits};
use crate::sys::{atomic, chroot, read_limited};

pub(super) const SET_ID_BITS: u32 = 0o6000;

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    /// No member may lie behind a link that leads out of the folder.
    Files,
    /// Links are followed as if the folder were `/`, and set-ID bits are dropped.
    Root,
}

/// Unpacks a zip file, or a tar archive of any compression.
pub fn unpack(archive: &Path, into: &Path) -> Result<()> {
    unpack_file(archive, into, Contents::Files)
}

/// Like `unpack`, for a root file system or a part of one.
pub fn unpack_root(archive: &Path, into: &Path) -> Result<()> {
    unpack_file(archive, into, Contents::Root)
}

pub fn unpack_root_tar(input: impl Read, into: &Path) -> Result<()> {
    unpack_tar(input, into, Contents::Root)
}

fn unpack_file(archive: &Path, into: &Path, contents: Contents) -> Result<()> {
    let mut file = fs_err::File::open(archive)?;
    let mut magic = [0; 4];
    let is_zip = file.read_exact(&mut magic).is_ok() && magic == *b"PK\x03\x04";
    file.rewind()?;
    if is_zip {
        return unpack_zip(file, into, contents);
    }
    unpack_tar(&mut file, into, contents).map_err(|error| match error.help {
        None => damage_in(file).unwrap_or(error),
        Some(_) => error,
    })
}

/// Reads the archive again without writing, since the tar crate's errors do not tell a failed read from a failed write.
fn damage_in(mut file: fs_err::File) -> Option<Error> {
    file.rewind().ok()?;
    let mut members = 0;
    let count = |_: &mut tar::Entry<'_, HeaderGuard<'_>>| {
        members += 1;
        Ok(())
    };
    let failure = for_each_tar_entry(file, &limits::ARCHIVE_UNPACKED, count).err()?;
    Some(match members {
        _ if failure.help.is_some() => failure,
        0 => Error::input("it is not a tar or zip archive, or only the start of one")
            .help("get it again; a download may have saved a web page or a Git LFS pointer in its place"),
        _ => cut_short(&failure),
    })
}

fn cut_short(cause: &dyn std::fmt::Display) -> Error {
    Error::input(format!("it is cut short or damaged: {cause}")).help("download or pack it again")
}

fn unpack_tar(input: impl Read, into: &Path, contents: Contents) -> Result<()> {
    fs_err::create_dir_all(into)?;
    let dropped_bits = if contents == Contents::Root { SET_ID_BITS } else { 0 };
    for_each_tar_entry(input, &limits::ARCHIVE_UNPACKED, |entry| {
        if !is_unpacked(entry)? {
            return Ok(());
        }
        let path = prepare_path(into, &entry.path()?, contents)?;
        entry.set_mask(dropped_bits);
        match entry.header().entry_type() {
            EntryType::Directory => make_folder(&path, entry.header().mode()? & !dropped_bits),
            EntryType::Link => {
                let original = prepare_path(into, &entry.link_name()?.unwrap_or_default(), contents)?;
                if !is_same_file(&original, &path) {
                    atomic::if_present(fs_err::remove_file(&path))?;
                    fs_err::hard_link(original, path)?;
                }
                Ok(())
            }
            _ => Ok(entry.unpack(path).map(drop)?),
        }
    })
}

/// tar stores a file that it is given twice as a hard link to itself.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| path.symlink_metadata().ok().map(|found| (found.dev(), found.ino())));
    one.is_some() && one == other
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

/// Limits the header bytes between two members' data, since the tar crate reads a long name into memory whole.
pub struct HeaderGuard<'a> {
    inner: LimitedReader<Box<dyn Read + 'a>>,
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

fn unpack_zip(file: fs_err::File, into: &Path, contents: Contents) -> Result<()> {
    fs_err::create_dir_all(into)?;
    let mut archive = zip::ZipArchive::new(io::BufReader::new(file)).map_err(|error| cut_short(&error))?;
    limits::ARCHIVE_ENTRIES.check(archive.len() as u64)?;
    limits::ARCHIVE_UNPACKED
        .check(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let path = prepare_path(into, Path::new(&*String::from_utf8_lossy(entry.name_raw())), contents)?;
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
            unpacked += io::copy(&mut LimitedReader::new(&mut entry, &limits::ARCHIVE_UNPACKED), &mut file)
                .context(|| path.display())?;
            limits::ARCHIVE_UNPACKED.check(unpacked)?;
            file.set_permissions(Permissions::from_mode(mode.unwrap_or(0o644) | 0o600))?;
        }
    }
    Ok(())
}

/// Makes the folders above a member, and returns its path if that is really inside `root`.
fn prepare_path(root: &Path, name: &Path, contents: Contents) -> Result<PathBuf> {
    let outside = || {
        Error::input(format!("its member `{}` leads out of the folder", name.display()))
            .help("get the archive from its maker again")
    };
    if contents == Contents::Root {
        let is_plain = name.components().all(|part| matches!(part, Component::CurDir | Component::Normal(_)));
        return if is_plain { chroot::create_parents(root, name) } else { Err(outside()) };
    }
    let mut path = root.to_owned();
    for part in name.components().filter(|part| *part != Component::CurDir) {
        let Component::Normal(part) = part else { return Err(outside()) };
        match atomic::if_present(fs_err::symlink_metadata(&path))? {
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
