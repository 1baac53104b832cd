//! Whether a task already has a result, and which tasks are left to run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::inputs::Inputs;
use super::record::{BuildRecord, StagedTree};
use crate::model::{Digest, FileList};
use crate::plan::Task;

pub enum Status {
    Cached(StagedTree),
    /// A prebuilt folder, which is packed without being copied.
    InPlace(StagedTree),
    /// Another machine built it, and it is not here yet.
    InBucket(Arc<BuildRecord>),
    MustRun(Reason),
}

pub enum Reason {
    NeverBuilt,
    Changed(Vec<String>),
    RunChanged,
    Pruned,
    Outdated,
    Damaged,
    Forced,
    NotShared,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NeverBuilt => f.write_str("never built"),
            Self::Changed(changes) => f.write_str(&changes.join("; ")),
            Self::Forced => f.write_str("`--force` was given"),
            Self::RunChanged => f.write_str("the recipe changed; its install is cached, so only `run` runs"),
            Self::NotShared => f.write_str("only this machine has it, and may not write to the bucket"),
            Self::Pruned => f.write_str("no longer in the cache"),
            Self::Outdated => f.write_str("an older rockpkg cached it, without its hard links"),
            Self::Damaged => f.write_str("its cache entry is damaged"),
        }
    }
}

/// One task, before anything runs.
pub struct TaskState {
    pub inputs: Inputs,
    pub key: Digest,
    pub status: Status,
    /// The inputs of what its build system installs, if that is cached by itself.
    pub install: Option<Inputs>,
    /// The source's file list, if it is a local folder.
    pub local_files: Option<Arc<FileList>>,
}

impl TaskState {
    /// The keys of all that the task stores.
    pub fn keys(&self) -> impl Iterator<Item = Digest> {
        self.install.iter().map(Inputs::key).chain([self.key])
    }

    pub fn is_forced(&self) -> bool {
        matches!(self.status, Status::MustRun(Reason::Forced))
    }

    pub fn staged_tree(&self) -> Option<&StagedTree> {
        match &self.status {
            Status::Cached(tree) | Status::InPlace(tree) => Some(tree),
            Status::InBucket(_) | Status::MustRun(_) => None,
        }
    }
}

/// The tasks that must run, by their index in the plan. Each has the indexes of its needs that must run too.
pub type Backlog = BTreeMap<usize, BTreeSet<usize>>;

/// Of several tasks with the same key, only the first is listed.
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
