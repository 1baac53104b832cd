//! Looks for a task's result in the cache and then in the bucket, and finds out why there is none.

use std::path::PathBuf;
use std::sync::Arc;

use super::inputs::Inputs;
use super::record::{BuildInfo, BuildRecord, Lookup, StagedTree};
use super::task_state::{Reason, Status};
use super::{record, shared};
use crate::build::source::is_packed_in_place;
use crate::model::{FileList, Result};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::sys::atomic;

pub fn task_status(
    cache: &Cache,
    task: &Task,
    inputs: &Inputs,
    install: Option<&Inputs>,
    local_files: Option<&Arc<FileList>>,
) -> Result<Status> {
    if let Some(files) = local_files.filter(|_| is_packed_in_place(task)) {
        let info = BuildInfo { task: task.id.clone(), inputs: inputs.clone(), ..BuildInfo::default() };
        return Ok(Status::InPlace(StagedTree {
            files: files.clone(),
            debug_files: Arc::default(),
            info: info.into(),
        }));
    }
    let last = || serde_json::from_slice::<Inputs>(&fs_err::read(last_inputs_path(cache, task)).ok()?).ok();
    let install = install.map(|install| BuildRecord::path(cache, install.key())).filter(|path| path.exists());
    // It is read only when `run` changes, and must not be pruned before the result that was made from it.
    install.iter().for_each(|path| Cache::mark_used(path));
    let reason = match record::look_up(cache, inputs.key())? {
        Lookup::Found(tree) => return Ok(Status::Cached(tree)),
        Lookup::Damaged => Reason::Damaged,
        Lookup::Absent if BuildRecord::path(cache, inputs.key()).exists() => Reason::Outdated,
        Lookup::Absent => match last() {
            None => Reason::NeverBuilt,
            Some(last) if last == *inputs => Reason::Pruned,
            Some(last) if install.is_some() && last.needs == inputs.needs => Reason::RunChanged,
            Some(last) => Reason::Changed(inputs.changes_since(&last)),
        },
    };
    let in_bucket = cache.bucket.as_ref().map_or(Ok(None), |bucket| shared::look_up(bucket, inputs.key()))?;
    Ok(in_bucket.unwrap_or(Status::MustRun(reason)))
}

/// Keeps a built task's inputs, so that a later run can say which of them changed.
pub fn save_last_inputs(cache: &Cache, task: &Task, inputs: &Inputs) -> Result<()> {
    atomic::write(&last_inputs_path(cache, task), &serde_json::to_vec(inputs)?)
}

fn last_inputs_path(cache: &Cache, task: &Task) -> PathBuf {
    cache.path("last").join(&task.id)
}
