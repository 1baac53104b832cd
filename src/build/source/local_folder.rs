//! Lists a source that is a folder on this machine, without the files that are rockpkg's own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::build::scan::{LargeFileReader, scan_cached};
use crate::model::{Entry, FileList, Result};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::workspace::{LOCK_FILE, MATRIX_FILE, System};

pub struct LocalFolders {
    /// Files and folders that are never part of a source, such as the repository and the key.
    pub excluded: Vec<PathBuf>,
    /// The real path of every recipe, selected or not. In a source, any edit of one would compile that source again.
    recipes: HashSet<PathBuf>,
}

impl LocalFolders {
    pub fn new(recipes: &[PathBuf], excluded: Vec<PathBuf>) -> Self {
        Self { excluded, recipes: recipes.iter().filter_map(|path| path.canonicalize().ok()).collect() }
    }

    pub fn scan(&self, folder: &Path, cache: &Cache, large_files: Option<&dyn LargeFileReader>) -> Result<FileList> {
        let excluded: Vec<PathBuf> = self.excluded.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let skip = |path: &Path| {
            [".git", ".rockpkg", MATRIX_FILE, LOCK_FILE].iter().any(|name| path.ends_with(name))
                || excluded.iter().any(|own| own == path)
                || self.recipes.contains(path)
        };
        scan_cached(folder, cache, &skip, large_files)
    }
}

/// Stands for a local folder in the cache key.
pub fn local_folder_id(task: &Task, files: &FileList) -> String {
    // A build sees only the execute bit. A checkout's other bits depend on the umask.
    let is_prebuilt = task.build.system == System::Prebuilt;
    let mode = |entry: &Entry| if is_prebuilt { entry.normalized_mode() } else { entry.mode & 0o100 };
    let rows = files.iter().map(|entry| (&entry.path, mode(entry), entry.identity().1, entry.link_target()));
    format!("tree:{}", files.hard_links().digest_with(rows))
}
