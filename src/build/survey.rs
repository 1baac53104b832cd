//! Which tasks have a result already, and why the others must run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::key::{Inputs, is_packed_in_place};
use super::record::{self, Circumstances, Lookup, Record, Stage};
use super::{Builder, share};
use crate::model::{Digest, FileList, Result};
use crate::plan::Task;
use crate::store::atomic;

pub enum Status {
    Cached(Stage),
    /// A prebuilt folder, which is packed from where it lies.
    InPlace(Stage),
    /// Another machine built it, and it is not here yet.
    InBucket(Arc<Record>),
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
pub struct Survey {
    pub inputs: Inputs,
    pub key: Digest,
    pub status: Status,
    /// The source, if it is a local folder.
    pub(super) tree: Option<Arc<FileList>>,
}

impl Survey {
    pub fn stage(&self) -> Option<&Stage> {
        match &self.status {
            Status::Cached(stage) | Status::InPlace(stage) => Some(stage),
            Status::InBucket(_) | Status::MustRun(_) => None,
        }
    }
}

/// The tasks that must run, by their place in the plan, each with those of them that it needs.
pub type Backlog = BTreeMap<usize, BTreeSet<usize>>;

/// Of tasks that would store the same thing, the first stands for all.
pub fn backlog(tasks: &[Task], surveys: &[Survey]) -> Backlog {
    let (mut first, mut backlog) = (BTreeMap::new(), Backlog::new());
    for (index, survey) in surveys.iter().enumerate() {
        if matches!(survey.status, Status::MustRun(_)) && *first.entry(survey.key).or_insert(index) == index {
            let needs = tasks[index].needs.iter().filter_map(|&need| first.get(&surveys[need].key));
            backlog.insert(index, needs.copied().collect());
        }
    }
    backlog
}

impl Builder<'_> {
    /// Works out each task's key and looks it up. Fetches no source and runs no compiler.
    pub fn survey(&self) -> Result<Vec<Survey>> {
        let survey = |(task, (inputs, tree)): (&Task, (Inputs, Option<Arc<FileList>>))| {
            Ok(Survey { key: inputs.key(), status: self.status(task, &inputs, tree.as_ref())?, inputs, tree })
        };
        self.tasks.par_iter().zip(self.inputs()?).map(survey).collect()
    }

    fn status(&self, task: &Task, inputs: &Inputs, tree: Option<&Arc<FileList>>) -> Result<Status> {
        if let Some(tree) = tree.filter(|_| is_packed_in_place(task)) {
            let about = Circumstances { task: task.id.clone(), inputs: inputs.clone(), ..Circumstances::default() };
            return Ok(Status::InPlace(Stage { files: tree.clone(), about: about.into() }));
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

    pub(super) fn remember_inputs(&self, task: &Task, inputs: &Inputs) -> Result<()> {
        atomic::write(&self.last_inputs_path(task), &serde_json::to_vec(inputs)?)
    }
}
