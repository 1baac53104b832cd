//! Runs tasks as Slurm jobs, over a cache that every node sees.
//!
//! Slurm orders the jobs and requeues those whose node fails. We only submit and watch.
//! A job has succeeded only if its result is in the cache.
//!
//! A job's name follows from its task's key. Runs that share a cache submit and cancel under one lock, and each first
//! looks for the name in the queue. So a task has one job, whoever submitted it and whether or not `sbatch` answered.

mod claim;
mod commands;
mod downloads;
mod job;
mod queue;
mod refusal;
mod tracker;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::job::JobRequest;

use self::claim::Claim;
use self::downloads::prefetch;
use self::job::SlurmJob;
use self::refusal::Refusal;
use self::tracker::{Ends, FindResult, JobTracker, Watch};
use super::outcome::Outcome;
use crate::build::cache::record::{BuildRecord, Lookup, StagedTree};
use crate::build::cache::{Backlog, TaskState, backlog, record};
use crate::build::root::Roots;
use crate::model::{Result, Step};
use crate::plan::Task;
use crate::sys::process;

pub struct SlurmRunner<'a> {
    pub tasks: &'a [Task],
    pub roots: Roots<'a>,
    pub keep_going: bool,
    /// The command that runs one task, without the task's id.
    pub worker: &'a [String],
}

impl SlurmRunner<'_> {
    /// Runs the tasks that have no result yet. Returns an outcome for every task of the plan.
    pub fn run(&self, states: &[TaskState]) -> Result<Vec<Outcome>> {
        let backlog = backlog(self.tasks, states);
        let found = |key| -> Result<Option<StagedTree>> {
            match record::look_up(self.roots.cache, key)? {
                Lookup::Found(tree) => Ok(Some(tree)),
                Lookup::Absent | Lookup::Damaged => Ok(None),
            }
        };
        let mut ends = Ends::new();
        if !backlog.is_empty() {
            // A machine without Slurm must fail before any download.
            refusal::until_answered(self.roots.progress, |error| Refusal::of(error).is_some(), commands::queue)?;
            prefetch(self.roots, backlog.keys().map(|&index| (&self.tasks[index], &states[index])))?;
            let request = |index: usize| {
                let task = &self.tasks[index];
                JobRequest {
                    id: &task.id,
                    subject: task.subject(Step::Build),
                    slurm: &task.slurm,
                    key: states[index].key,
                }
            };
            let seconds = |key| found(key).map(|tree| tree.map(|tree| tree.info.seconds));
            ends = self.run_jobs(&backlog, request, &seconds, "built")?;
        }
        let outcome = |state: &TaskState| match ends.get(&state.key).filter(|_| state.staged_tree().is_none()) {
            Some(Ok(())) => found(state.key).map(|tree| tree.map_or(Outcome::NotRun, Outcome::Done)),
            Some(Err(error)) => Ok(Outcome::Failed(error.clone())),
            None => Ok(Outcome::of_cached(state)),
        };
        states.iter().map(outcome).collect()
    }

    /// Runs tests whose builds are in the cache. Of several with the same key, only the first runs.
    pub fn run_tests(&self, tests: &[JobRequest<'_>], find_pass: FindResult<'_>) -> Result<Ends> {
        let mut keys = BTreeSet::new();
        let distinct = (0..tests.len()).filter(|&index| keys.insert(tests[index].key));
        let backlog = distinct.map(|index| (index, BTreeSet::new())).collect();
        self.run_jobs(&backlog, |index| tests[index].clone(), find_pass, "passed")
    }

    fn run_jobs<'r>(
        &self,
        backlog: &Backlog,
        request: impl Fn(usize) -> JobRequest<'r>,
        find: FindResult<'_>,
        success: &str,
    ) -> Result<Ends> {
        let Roots { cache, progress, .. } = self.roots;
        fs_err::create_dir_all(cache.path("logs"))?;

        let job = |(&index, needs): (&usize, &BTreeSet<usize>)| {
            let records = needs.iter().map(|&need| BuildRecord::path(cache, request(need).key));
            (index, SlurmJob::new(request(index), records.collect(), cache))
        };
        let jobs: BTreeMap<usize, SlurmJob<'_>> = backlog.iter().map(job).collect();
        let claim = Arc::new(Claim::new(cache, jobs.values().map(|job| job.name.clone()).collect(), progress)?);
        let stopped = claim.clone();
        let _stop_handler = process::on_stop(move |is_ctrl_c| Some(stopped.on_signal(is_ctrl_c)));
        progress.phase("slurm", backlog.len());
        let (keep_going, worker) = (self.keep_going, self.worker);
        JobTracker::new(Watch { cache, progress, keep_going, worker, backlog, claim: &claim, find, success }, jobs)
            .run()
    }
}
