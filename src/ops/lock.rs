//! Pins the roots, and keeps `rockpkg.lock` up to date.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::context::GlobalContext;
use crate::build::{
    PinChange, Unpinned, describe_roots, pin_all_roots, pin_changes, pin_root, refuse_if_locked, roots_to_update,
    stale_roots, unpinned_roots,
};
use crate::model::Result;
use crate::plan::BuildRequest;
use crate::store::cache::Cache;
use crate::workspace::{LOCK_FILE, Pins, Workspace};

/// The workspace, with pins on the roots that the request builds in and on its images' bases.
pub(super) fn pinned_workspace(
    context: &GlobalContext<'_>,
    build: &BuildRequest,
    unpinned: Unpinned,
) -> Result<Workspace> {
    pinned_for_images(context, build, unpinned, &|_| true)
}

/// Of the bases, it pins only those of the images that `packs` names. A command must not need any other.
pub(super) fn pinned_for_images(
    context: &GlobalContext<'_>,
    build: &BuildRequest,
    unpinned: Unpinned,
    packs: &dyn Fn(&str) -> bool,
) -> Result<Workspace> {
    let mut workspace = context.workspace(build)?;
    let lock = Pins::read(&context.folder)?;
    workspace.matrix.set_pins(&lock.clone().unwrap_or_default());
    let names = unpinned_roots(&workspace, &build.request, packs)?;
    if names.is_empty() {
        return Ok(workspace);
    }
    refuse_if_locked(context.locked, &workspace.matrix, &names)?;
    let cache = if unpinned == Unpinned::UseCached {
        Cache::peek(&context.cache_folder())
    } else {
        context.open_local_cache()
    }?;
    for root in workspace.matrix.roots.values_mut().filter(|root| names.contains(&root.name)) {
        pin_root(context.roots(&cache), root, unpinned, lock.is_some())?;
    }
    if lock.is_some() && unpinned == Unpinned::UpdateLockFile {
        Pins::of(workspace.matrix.roots.values()).write(&context.folder)?;
        context.progress.note(&format!("updated {LOCK_FILE} for {}", describe_roots(&workspace.matrix, &names)));
    }
    Ok(workspace)
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct LockReport {
    pub file: PathBuf,
    pub roots: Pins,
    pub changes: Vec<PinChange>,
}

/// `update` names the roots to resolve again. An empty list means all.
pub fn lock(context: &GlobalContext<'_>, update: Option<&[String]>) -> Result<LockReport> {
    let mut matrix = context.required_matrix()?;
    let updated = update.map_or(Ok(BTreeSet::new()), |names| roots_to_update(&matrix, names))?;
    refuse_if_locked(context.locked, &matrix, &updated)?;
    let before = match Pins::read(&context.folder) {
        // Updating every root replaces a lock file that cannot be read.
        Err(_) if update.is_some_and(<[String]>::is_empty) => None,
        read => read?,
    };
    let (exists, before) = (before.is_some(), before.unwrap_or_default());
    matrix.set_pins(&before);
    refuse_if_locked(context.locked, &matrix, stale_roots(&matrix, &before))?;

    pin_all_roots(context.roots(&context.open_local_cache()?), &mut matrix, &updated)?;
    let after = Pins::of(matrix.roots.values());
    if !context.locked && (!exists || after != before) {
        after.write(&context.folder)?;
    }
    Ok(LockReport { file: context.folder.join(LOCK_FILE), changes: pin_changes(&before, &after), roots: after })
}
