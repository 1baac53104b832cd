//! Which tasks have a result already, and why the others must run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::key::{Inputs, is_packed_in_place};
use super::record::{BuildInfo, BuildRecord, Lookup, StagedTree};
use super::{record, share};
use crate::build::Builder;
use crate::model::{Digest, FileList, Result};
use crate::plan::Task;
use crate::sys::atomic;

pub enum Status {
    Cached(StagedTree),
    /// A prebuilt folder, which is packed from where it lies.
    InPlace(StagedTree),
    /// Another machine built it, and it is not here yet.
    InBucket(Arc<BuildRecord>),
    MustRun(Reason),
}

pub enum Reason {
    NeverBuilt,
    Changed(Vec<String>),
    Pruned,
    Damaged,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NeverBuilt => f.write_str("never built"),
            Self::Changed(changes) => f.write_str(&changes.join("; ")),
            Self::Pruned => f.write_str("no longer in the cache"),
            Self::Damaged => f.write_str("its cache entry is damaged"),
        }
    }
}

/// One task, as things stand before anything runs.
pub struct TaskState {
    pub inputs: Inputs,
    pub key: Digest,
    pub status: Status,
    /// The source, if it is a local folder.
    pub tree: Option<Arc<FileList>>,
}

impl TaskState {
    pub fn stage(&self) -> Option<&StagedTree> {
        match &self.status {
            Status::Cached(stage) | Status::InPlace(stage) => Some(stage),
            Status::InBucket(_) | Status::MustRun(_) => None,
        }
    }
}

/// The tasks that must run, by their place in the plan, each with those of them that it needs.
pub type Backlog = BTreeMap<usize, BTreeSet<usize>>;

/// Of tasks that would store the same thing, the first stands for all.
pub fn backlog(tasks: &[Task], states: &[TaskState]) -> Backlog {
    let (mut first, mut backlog) = (BTreeMap::new(), Backlog::new());
    for (index, state) in states.iter().enumerate() {
        if matches!(state.status, Status::MustRun(_)) && *first.entry(state.key).or_insert(index) == index {
            let needs = tasks[index].needs.iter().filter_map(|&need| first.get(&states[need].key));
            backlog.insert(index, needs.copied().collect());
        }
    }
    backlog
}

impl Builder<'_> {
    /// Works out each task's key and looks it up. Fetches no source and runs no compiler.
    pub fn task_states(&self) -> Result<Vec<TaskState>> {
        let state = |(task, (inputs, tree)): (&Task, (Inputs, Option<Arc<FileList>>))| {
            Ok(TaskState { key: inputs.key(), status: self.status(task, &inputs, tree.as_ref())?, inputs, tree })
        };
        self.tasks.par_iter().zip(self.inputs()?).map(state).collect()
    }

    fn status(&self, task: &Task, inputs: &Inputs, tree: Option<&Arc<FileList>>) -> Result<Status> {
        if let Some(tree) = tree.filter(|_| is_packed_in_place(task)) {
            let about = BuildInfo { task: task.id.clone(), inputs: inputs.clone(), ..BuildInfo::default() };
            return Ok(Status::InPlace(StagedTree { files: tree.clone(), about: about.into() }));
        }
        let last = || serde_json::from_slice::<Inputs>(&std::fs::read(self.last_inputs_path(task)).ok()?).ok();
        let reason = match record::look_up(self.cache, inputs.key())? {
            Lookup::Found(stage) => return Ok(Status::Cached(stage)),
            Lookup::Damaged => Reason::Damaged,
            Lookup::Absent => match last().map(|last| inputs.changes_since(&last)) {
                None => Reason::NeverBuilt,
                Some(changes) if changes.is_empty() => Reason::Pruned,
                Some(changes) => Reason::Changed(changes),
            },
        };
        let shared = self.cache.bucket.as_ref().map_or(Ok(None), |bucket| share::look_up(bucket, inputs.key()))?;
        Ok(shared.unwrap_or(Status::MustRun(reason)))
    }

    fn last_inputs_path(&self, task: &Task) -> PathBuf {
        self.cache.path("last").join(&task.id)
    }

    pub fn remember_inputs(&self, task: &Task, inputs: &Inputs) -> Result<()> {
        atomic::write(&self.last_inputs_path(task), &serde_json::to_vec(inputs)?)
    }
}
