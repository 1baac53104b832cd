//! The folder that indexes are downloaded to, so that none is held in memory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::model::Result;
use crate::sys::{Lock, atomic};

const LOCK: &str = "lock";

/// A temporary folder, unless another is chosen before the first download.
#[derive(Default)]
pub struct Downloads(OnceLock<Result<Arc<Folder>>>);

struct Folder {
    path: PathBuf,
    _temporary: Option<tempfile::TempDir>,
    _lock: Option<Lock>,
}

/// A checked index on this machine's disk. A temporary folder lasts as long as this does.
#[derive(Clone)]
pub struct IndexFile {
    pub path: PathBuf,
    /// Whether the local copy has it under its plain name.
    pub is_in_place: bool,
    _folder: Option<Arc<Folder>>,
}

#[derive(Clone)]
pub enum Fetched {
    Sound(IndexFile),
    Damaged,
    Missing,
}

impl Downloads {
    /// Uses a folder that the caller has to itself, and empties later.
    pub fn use_scratch(&self, folder: &Path) {
        self.0.get_or_init(|| Ok(Folder { path: folder.into(), _temporary: None, _lock: None }.into()));
    }

    /// Uses a folder that lasts between runs, and deletes all but `names` from it.
    pub(super) fn keep_in(&self, folder: &Path, names: &HashSet<String>) -> Result<()> {
        let lock = Lock::exclusive(&folder.join(LOCK), || ())?;
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(|name| name != LOCK && !names.contains(name)) {
                atomic::remove_tree(&entry.path())?;
            }
        }
        self.0.get_or_init(|| Ok(Folder { path: folder.into(), _temporary: None, _lock: Some(lock) }.into()));
        Ok(())
    }

    /// The place for a file, which may not be there yet.
    pub(super) fn file(&self, name: &str) -> Result<IndexFile> {
        let temporary = || {
            let folder = tempfile::tempdir()?;
            Ok(Folder { path: folder.path().into(), _temporary: Some(folder), _lock: None }.into())
        };
        let folder = self.0.get_or_init(temporary).clone()?;
        Ok(IndexFile { path: folder.path.join(name), is_in_place: false, _folder: Some(folder) })
    }
}
