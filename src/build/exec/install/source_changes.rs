//! Finds what a build changed in its source, such as a header that CMake configured there.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::model::Result;

/// The inode, mode, size and modification time of each path in `src`, relative to the work folder.
#[derive(Default)]
pub struct SourceStamps(BTreeMap<PathBuf, Stamp>);

type Stamp = (u64, u32, u64, i64, i64);

impl SourceStamps {
    pub fn take(work: &Path) -> Result<Self> {
        let stamp = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
            let path = entry?.into_path();
            let stamp = match fs_err::symlink_metadata(&path)? {
                folder if folder.is_dir() => (0, folder.mode(), 0, 0, 0),
                file => (file.ino(), file.mode(), file.len(), file.mtime(), file.mtime_nsec()),
            };
            Ok((path.strip_prefix(work).unwrap_or(&path).to_owned(), stamp))
        };
        walkdir::WalkDir::new(work.join("src")).min_depth(1).into_iter().map(stamp).collect::<Result<_>>().map(Self)
    }

    pub fn written_since(&self, earlier: &Self) -> BTreeSet<PathBuf> {
        self.0
            .iter()
            .filter(|(path, stamp)| earlier.0.get(*path) != Some(stamp))
            .map(|(path, _)| path.clone())
            .collect()
    }

    pub fn removed_since(&self, earlier: &Self) -> Vec<String> {
        earlier.0.keys().filter(|path| !self.0.contains_key(*path)).map(|path| path.display().to_string()).collect()
    }
}
