//! Lists a source that is a folder on this machine, without the files that are rockpkg's own.

use std::path::{Path, PathBuf};

use super::kinds::source_provider;
use crate::build::scan::{LargeFileReader, scan_cached};
use crate::model::{Entry, FileList, Result};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::workspace::{LOCK_FILE, MATRIX_FILE, System};

pub struct LocalFolders<'a> {
    /// All of the workspace's tasks whose source is a path, selected or not.
    pub tasks: &'a [Task],
    /// Files and folders that are never part of a source, such as the repository and the key.
    pub excluded: Vec<PathBuf>,
}

impl LocalFolders<'_> {
    pub fn scan(
        &self,
        task: &Task,
        folder: &Path,
        cache: &Cache,
        large_files: Option<&dyn LargeFileReader>,
    ) -> Result<FileList> {
        // Recipes with the same folder share one list, which leaves out the first recipe's own file.
        // "First" counts unselected recipes too, so that the id does not depend on the selection.
        let uses_folder =
            |other: &&Task| source_provider(other).local_folder(other).is_ok_and(|own| own.as_deref() == Some(folder));
        let first = self.tasks.iter().find(uses_folder).unwrap_or(task);
        let excluded = self.excluded.iter().chain([&first.recipe_path]);
        let excluded: Vec<PathBuf> = excluded.filter_map(|path| path.canonicalize().ok()).collect();
        let skip = |path: &Path| {
            [".git", ".rockpkg", MATRIX_FILE, LOCK_FILE].iter().any(|name| path.ends_with(name))
                || excluded.iter().any(|own| own == path)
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
    format!("tree:{}", files.hard_links().digest_with(&rows.collect::<Vec<_>>()))
}
