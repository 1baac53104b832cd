//! What `plan`, `task` and `build` report about each task.

use serde::Serialize;

use super::outcome::Outcome;
use crate::build::cache::{Status, TaskState};
use crate::model::{Digest, Error, Fault, Result, Target, wording};
use crate::plan::{Plan, Task};

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum TaskStatus {
    #[serde(rename = "cached")]
    Cached,
    /// Packed in place.
    #[serde(rename = "prebuilt")]
    Prebuilt,
    #[serde(rename = "to-build")]
    ToBuild,
    #[serde(rename = "built")]
    Built,
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "not-run")]
    NotRun,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct TaskReport {
    pub id: String,
    pub recipe: String,
    pub target: Option<Target>,
    pub root: String,
    pub needs: Vec<String>,
    pub key: Digest,
    pub status: TaskStatus,
    /// Why it is not cached.
    pub reason: Option<String>,
    /// How long it took to build.
    pub seconds: Option<f64>,
}

impl TaskReport {
    pub fn of_all(plan: &Plan<'_>, states: &[TaskState]) -> Vec<Self> {
        let report = |(task, state): (&Task, &TaskState)| {
            let (status, reason, seconds) = match &state.status {
                Status::Cached(tree) => (TaskStatus::Cached, None, Some(tree.info.seconds)),
                Status::InBucket(record) => (TaskStatus::Cached, None, Some(record.info.seconds)),
                Status::InPlace(_) => (TaskStatus::Prebuilt, None, None),
                Status::MustRun(reason) => (TaskStatus::ToBuild, Some(reason.to_string()), None),
            };
            Self {
                id: task.id.clone(),
                recipe: task.recipe.clone(),
                target: task.target,
                root: task.root.name.clone(),
                needs: task.needs.iter().map(|&need| plan.tasks[need].id.clone()).collect(),
                key: state.key,
                status,
                reason,
                seconds,
            }
        };
        plan.tasks.iter().zip(states).map(report).collect()
    }

    /// What an earlier pass of the same command built does not count as cached.
    pub fn keep_built(tasks: &mut [Self], earlier: Vec<Self>) {
        for built in earlier.into_iter().filter(|task| task.status == TaskStatus::Built) {
            if let Some(task) = tasks.iter_mut().find(|task| task.id == built.id) {
                *task = built;
            }
        }
    }

    /// Fails if a task did, for a job that prints no reports.
    pub fn check_outcomes(plan: &Plan<'_>, states: &[TaskState], outcomes: &[Outcome]) -> Result<()> {
        Self::note_outcomes(&mut Self::of_all(plan, states), outcomes).map_or(Ok(()), Err)
    }

    /// Updates the reports of the tasks that had to run. Returns their failures as one error.
    pub fn note_outcomes(tasks: &mut [Self], outcomes: &[Outcome]) -> Option<Error> {
        let mut failures = Vec::new();
        for (task, outcome) in tasks.iter_mut().zip(outcomes).filter(|(task, _)| task.status == TaskStatus::ToBuild) {
            task.status = match outcome {
                Outcome::Done(tree) => {
                    task.seconds = Some(tree.info.seconds);
                    TaskStatus::Built
                }
                Outcome::NotRun => TaskStatus::NotRun,
                Outcome::Failed(error) => {
                    failures.push((task.id.clone(), error.clone()));
                    TaskStatus::Failed
                }
            };
        }
        if failures.len() < 2 || failures.iter().any(|(_, error)| error.fault == Fault::Interrupted) {
            return failures.into_iter().map(|(_, error)| error).max_by_key(|error| error.fault == Fault::Interrupted);
        }
        let (ids, mut errors): (Vec<String>, Vec<Error>) = failures.into_iter().unzip();
        // A source that cannot be fetched fails every target alike.
        errors.dedup_by(|a, b| a.message == b.message);
        Some(Error::many(
            format!("{} failed: {}", wording::count(ids.len(), "task"), wording::some_of(&ids, 8)),
            errors,
        ))
    }
}
