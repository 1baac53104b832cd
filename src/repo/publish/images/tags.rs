//! Writes the release files of a subrepo of images, of which a publish changes only a few.

use std::collections::HashSet;

use crate::model::{Result, path};
use crate::repo::publish::site_files::replace_if_changed;
use crate::repo::state::BLOB_FOLDER;
use crate::store::{ReleaseFolder, WritableStorage};
use crate::sys::parallel::map_concurrently;

/// Writes the files that differ, step by step, and then deletes those of images that have left.
/// The steps are all of one folder.
pub fn write_tags(storage: &dyn WritableStorage, steps: &[ReleaseFolder]) -> Result<()> {
    for (folder, files) in steps {
        let write = |(name, bytes): &(String, Vec<u8>)| replace_if_changed(storage, &path::join(folder, name), bytes);
        map_concurrently(files, write).into_iter().try_for_each(|written| written.map(drop))?;
    }
    let stale = stale_files(storage, steps)?;
    if stale.is_empty() { Ok(()) } else { storage.remove(&stale) }
}

/// The files in the images' own folders that no step has. Tags sort before the signatures that their clients need.
pub fn stale_files(storage: &dyn WritableStorage, steps: &[ReleaseFolder]) -> Result<Vec<String>> {
    let Some((folder, _)) = steps.first() else { return Ok(Vec::new()) };
    let current: HashSet<&str> = steps.iter().flat_map(|(_, files)| files).map(|(name, _)| name.as_str()).collect();
    let is_stale =
        |name: &str| name.split('/').count() == 3 && path::folder(name) != BLOB_FOLDER && !current.contains(name);
    let files = storage.list(folder)?.into_iter().map(|(file, _)| file);
    Ok(files.filter(|file| path::below(file, folder).is_some_and(is_stale)).collect())
}
