//! The id of a root that is used in place.
//!
//! It covers names, contents, link targets and the owner's execute bit. Owners, times and the folder's
//! own path are left out, so a copy on another machine has the same id.

use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::model::{Context, Digest, Result};
use crate::store::cache::{Cache, StatCache};

/// The folders at a root's top that a running system fills.
pub const VOLATILE: [&str; 5] = ["dev", "proc", "run", "sys", "tmp"];

/// `excluded` names files that rockpkg itself changes, such as the repository. They may lie in the root.
pub fn id(top: &Path, excluded: &[PathBuf], cache: &Cache) -> Result<Digest> {
    let mut skipped = Vec::from(VOLATILE.map(|name| top.join(name)));
    skipped.extend(excluded.iter().filter_map(|path| path.canonicalize().ok()).chain([cache.root().into()]));
    let stat_cache = StatCache::open(cache, &format!("root {}", top.display()));
    let id = Walk { skipped: &skipped, stat_cache: &stat_cache }.folder(top).context(|| top.display())?;
    stat_cache.save().map(|()| id)
}

struct Walk<'a> {
    skipped: &'a [PathBuf],
    stat_cache: &'a StatCache<Digest>,
}

impl Walk<'_> {
    fn folder(&self, folder: &Path) -> io::Result<Digest> {
        let mut paths = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| !self.skipped.contains(path));
        paths.sort();
        let row = |path: &PathBuf| {
            let content = match self.entry(path) {
                // A build cannot read it either.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => Some(("unreadable", Digest::of(""))),
                other => other?,
            };
            Ok(content.map(|content| (Digest::of(path.file_name().unwrap_or_default().as_bytes()), content)))
        };
        let rows = paths.par_iter().map(row).collect::<io::Result<Vec<_>>>()?;
        Ok(Digest::of_value(&Vec::from_iter(rows.into_iter().flatten())))
    }

    /// An entry's type and digest. `None` for a device, socket or pipe.
    fn entry(&self, path: &Path) -> io::Result<Option<(&'static str, Digest)>> {
        let found = fs_err::symlink_metadata(path)?;
        Ok(if found.is_dir() {
            Some(("folder", self.folder(path)?))
        } else if found.is_symlink() {
            Some(("link", Digest::of(fs_err::read_link(path)?.as_os_str().as_bytes())))
        } else if found.is_file() {
            let name = path.to_string_lossy();
            let read = || -> io::Result<Digest> {
                let (digest, _) = Digest::of_reader(fs_err::File::open(path)?)?;
                self.stat_cache.insert(&name, &found, &digest);
                Ok(digest)
            };
            let kind = if found.permissions().mode() & 0o100 == 0 { "file" } else { "program" };
            Some((kind, self.stat_cache.get(&name, &found).map_or_else(read, Ok)?))
        } else {
            None
        })
    }
}
