//! How a task ended.

use crate::build::cache::record::StagedTree;
use crate::build::cache::{Status, TaskState};
use crate::model::Error;
use crate::plan::Task;

#[derive(Clone)]
pub enum Outcome {
    Done(StagedTree),
    Failed(Error),
    /// It was not wanted, or another task failed first.
    NotRun,
}

impl Outcome {
    /// The outcome if nothing runs.
    pub fn of_cached(state: &TaskState) -> Self {
        state.staged_tree().cloned().map_or(Self::NotRun, Self::Done)
    }

    /// The outcomes that the workers of a saved plan left in the cache. A missing result is a failure.
    pub fn collect(tasks: &[Task], states: &[TaskState], plan: &str) -> Vec<Self> {
        let outcome = |(Task { id, .. }, state): (&Task, &TaskState)| match &state.status {
            Status::MustRun(reason) => Self::Failed(
                Error::job(format!("{id} has no result to collect: {reason}"))
                    .help(format!("run `rockpkg task {id} --plan {plan}` with the same `--cache`")),
            ),
            _ => Self::of_cached(state),
        };
        tasks.iter().zip(states).map(outcome).collect()
    }

    pub fn staged_tree(&self) -> Option<&StagedTree> {
        if let Self::Done(tree) = self { Some(tree) } else { None }
    }
}
