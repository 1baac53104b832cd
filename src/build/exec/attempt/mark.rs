//! The file that says which build a work folder was left by.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Result};
use crate::store::cache::{Cache, cache_layout};
use crate::sys::atomic;

const LARGEST: u64 = 4096;

/// Work folders store these field names.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    /// The id of a task or a test.
    pub id: String,
    pub key: Digest,
    /// Made for a shell: nothing failed in it.
    pub is_fresh: bool,
}

impl Attempt {
    pub fn write(&self, folder: &Path) -> Result<()> {
        atomic::write(&folder.join(cache_layout::ATTEMPT), &serde_json::to_vec(self)?)
    }

    pub fn clear(folder: &Path) -> Result<()> {
        atomic::remove_tree(&folder.join(cache_layout::ATTEMPT))
    }

    pub fn read(folder: &Path) -> Option<Self> {
        // The build could write to the folder, so anything may lie there.
        let path = folder.join(cache_layout::ATTEMPT);
        path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST)?;
        serde_json::from_slice(&fs_err::read(path).ok()?).ok()
    }

    /// The entries of the cache's `work` that a task or test left, the newest first. A build may still run in one.
    pub fn all_of(cache: &Cache, id: &str) -> Vec<(PathBuf, Self)> {
        let entries = cache.path("work").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let marked = entries.filter_map(|path| Self::read(&path).map(|attempt| (path, attempt)));
        let mut found: Vec<_> = marked.filter(|(path, attempt)| attempt.id == id && is_named_for(path, id)).collect();
        let time = |path: &Path| path.join(cache_layout::ATTEMPT).metadata().and_then(|file| file.modified()).ok();
        found.sort_by_cached_key(|(path, _)| std::cmp::Reverse(time(path)));
        found
    }
}

/// A build can write its own mark, but cannot rename its folder. So it cannot have a shell opened on its files in
/// another root, such as the host.
fn is_named_for(folder: &Path, id: &str) -> bool {
    let name = folder.file_stem().unwrap_or_default().to_string_lossy();
    id.split_once('@').is_some_and(|(recipe_and_target, root_and_test)| {
        let recipe = name.strip_suffix(&format!(".{}", root_and_test.replace('+', ".")));
        recipe.is_some_and(|recipe| recipe_and_target.starts_with(recipe))
    })
}
