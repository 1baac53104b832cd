//! Builds that run again although the cache has them.

use std::collections::BTreeSet;

use super::record::{BuildRecord, StagedTree};
use super::shared;
use super::task_state::{Reason, Status, TaskState};
use crate::model::{Progress, Result, wording};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::sys::atomic;

/// Drops the results of the chosen tasks from this machine's cache, so that they run again here or on Slurm.
/// Returns those tasks' indices, each with the result that it had here.
pub fn discard_builds(
    cache: &Cache,
    states: &mut [TaskState],
    is_chosen: impl Fn(usize) -> bool,
) -> Result<Vec<(usize, Option<StagedTree>)>> {
    let mut discarded = Vec::new();
    for (index, state) in states.iter_mut().enumerate().filter(|(index, _)| is_chosen(*index)) {
        for key in state.keys() {
            atomic::if_present(fs_err::remove_file(BuildRecord::path(cache, key)))?;
        }
        // A task that must run anyway could still take its install from the bucket.
        if matches!(state.status, Status::Cached(_) | Status::InBucket(_)) || state.install.is_some() {
            discarded.push((index, state.staged_tree().cloned()));
            state.status = Status::MustRun(Reason::Forced);
        }
    }
    Ok(discarded)
}

/// Says if a task gave other files than `before`, and gives the bucket the new result in place of its own.
pub fn report_rebuilt(
    cache: &Cache,
    task: &Task,
    state: &TaskState,
    before: Option<&StagedTree>,
    now: &StagedTree,
    progress: &dyn Progress,
) {
    if let Some(before) = before.filter(|before| before.files.digest() != now.files.digest()) {
        let identities = |path: &str| [before, now].map(|tree| tree.files.get(path).map(|entry| entry.identity()));
        let paths = before.files.iter().chain(now.files.iter()).map(|entry| entry.path.as_str());
        let changed: BTreeSet<&str> = paths.filter(|path| identities(path)[0] != identities(path)[1]).collect();
        progress.warn(&format!(
            "{} gave other files from the same inputs: {}\n\
             recipes that need it keep their builds unless they are forced too",
            task.id,
            wording::some_of(changed, 6)
        ));
    }
    if let Err(error) = state.keys().try_for_each(|key| shared::replace_build(cache, key, progress)) {
        progress.warn(&format!("other machines will not get the new build of {}: {error}", task.id));
    }
}
