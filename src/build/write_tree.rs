//! Writes a file list to a folder.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::model::{Entry, FileList, Hashing, Kind, Result};
use crate::store::cache::Cache;
use crate::sys::atomic;

/// Removes everything that differs from the list in path, type or link target.
pub fn remove_unlisted(files: &FileList, folder: &Path) -> Result<()> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return atomic::remove_tree(folder);
    }
    let mut unlisted = Vec::<PathBuf>::new();
    let is_listed = |found: &walkdir::DirEntry| {
        let listed = found.path().strip_prefix(folder).ok().and_then(|name| files.get(name.to_str()?));
        let is_listed = listed.is_some_and(|entry| match &entry.kind {
            Kind::Folder => found.file_type().is_dir(),
            Kind::File(_) => found.file_type().is_file(),
            Kind::Link(to) => found.path().read_link().is_ok_and(|found| found == Path::new(to.as_str())),
        });
        unlisted.extend((!is_listed).then(|| found.path().to_owned()));
        is_listed
    };
    WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_listed).try_for_each(|entry| entry.map(drop))?;
    unlisted.iter().try_for_each(|path| atomic::remove_tree(path))
}

/// Copies a list's files into a folder. `before` is the list that was last written there. Unchanged files
/// are not touched, so that a build tool sees only real changes. `time` overrides the modification time.
pub fn write_files(
    files: &FileList,
    before: &FileList,
    into: &Path,
    time: Option<SystemTime>,
    cache: &Cache,
) -> Result<()> {
    let is_in = |list: &FileList, entry: &Entry| {
        list.get(&entry.path).is_some_and(|other| other.identity() == entry.identity())
    };
    for gone in before.iter().rev().filter(|entry| !is_in(files, entry)) {
        let path = into.join(gone.path.as_str());
        if gone.is_folder() { atomic::remove_tree(&path)? } else { _ = atomic::if_present(fs_err::remove_file(path))? }
    }
    fs_err::create_dir_all(into)?;
    files
        .iter()
        .filter(|entry| entry.is_folder())
        .try_for_each(|folder| fs_err::create_dir_all(into.join(folder.path.as_str())))?;
    let is_missing =
        |entry: &&Entry| !is_in(before, entry) || into.join(entry.path.as_str()).symlink_metadata().is_err();
    let hard_links = files.hard_links();
    let write = |entry: &Entry| -> Result<()> {
        let path = into.join(entry.path.as_str());
        match &entry.kind {
            Kind::Folder => Ok(()),
            Kind::Link(to) => Ok(fs_err::os::unix::fs::symlink(to.as_str(), path)?),
            Kind::File(content) => {
                let mut copy = Hashing::new(fs_err::File::create(&path)?);
                io::copy(&mut io::BufReader::with_capacity(1 << 16, cache.read(content)?), &mut copy)?;
                cache.expect(content, copy.digest())?;
                copy.inner.set_permissions(Permissions::from_mode(if entry.mode & 0o100 == 0 {
                    0o644
                } else {
                    0o755
                }))?;
                Ok(time.map_or(Ok(()), |time| copy.inner.file().set_modified(time))?)
            }
        }
    };
    files
        .par_iter()
        .filter(|entry| hard_links.target_of(&entry.path).is_none() && is_missing(entry))
        .try_for_each(write)?;
    for entry in files.iter() {
        if let Some(first) = hard_links.target_of(&entry.path).filter(|_| is_missing(&entry)) {
            fs_err::hard_link(into.join(first), into.join(entry.path.as_str()))?;
        }
    }
    Ok(())
}
