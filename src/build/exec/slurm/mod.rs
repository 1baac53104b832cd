//! Runs tasks as Slurm jobs, over a cache that every node sees.
//!
//! Slurm orders the jobs and requeues those whose node fails. We only submit and watch.
//! A job has succeeded only if its result is in the cache.

mod claim;
mod commands;
mod downloads;
mod job;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::job::JobRequest;

use self::claim::Claim;
use self::commands::QueuedJob;
use self::downloads::prefetch;
use self::job::SlurmJob;
use super::outcome::Outcome;
use crate::build::cache::record::{Lookup, StagedTree};
use crate::build::cache::{Backlog, TaskState, backlog, record};
use crate::build::root::Roots;
use crate::model::{Digest, Error, Event, Fault, Result, Step, wording};
use crate::plan::Task;
use crate::sys::{atomic, process};

/// The limit for a job that Slurm keeps losing without requeueing it.
const MOST_SUBMISSIONS: u32 = 3;
/// How long a controller may take to restart.
const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(600);

/// How long the result with a key took, if the cache has it.
type FindResult<'a> = &'a dyn Fn(Digest) -> Result<Option<f64>>;

/// How each job ended, by its key. One that never ran has no entry.
type Ends = BTreeMap<Digest, Result<()>>;

struct JobTracker<'a> {
    runner: &'a SlurmRunner<'a>,
    backlog: &'a Backlog,
    claim: Arc<Claim>,
    /// The unfinished jobs, by their task's index in the plan, so each comes after those that it needs.
    jobs: BTreeMap<usize, SlurmJob<'a>>,
    find: FindResult<'a>,
    /// The word for a job that succeeded.
    success: &'a str,
    ends: Ends,
    failed: BTreeSet<usize>,
}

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
            commands::queue()?;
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

        let job = |&index: &usize| (index, SlurmJob::new(request(index), cache));
        let jobs: BTreeMap<usize, SlurmJob<'_>> = backlog.keys().map(job).collect();
        let one_at_a_time = cache.lock("slurm", || progress.note("waiting for another run to submit"))?;
        let claim = Arc::new(Claim::new(cache, jobs.values().map(|job| job.name.clone()).collect())?);
        let stopped = claim.clone();
        let _stop_handler = process::on_stop(move |is_ctrl_c| Some(stopped.on_signal(is_ctrl_c)));
        let mut run = JobTracker {
            runner: self,
            backlog,
            claim,
            jobs,
            find,
            success,
            ends: Ends::new(),
            failed: BTreeSet::new(),
        };
        progress.phase("slurm", backlog.len());
        run.adopt_jobs(&commands::queue()?)?;
        run.submit_missing()?;
        drop(one_at_a_time);
        run.watch()?;
        Ok(run.ends)
    }
}

impl<'a> JobTracker<'a> {
    /// Takes over the jobs that another run submitted for the same builds.
    fn adopt_jobs(&mut self, queue: &[QueuedJob]) -> Result<()> {
        for index in self.unfinished() {
            let found = queue.iter().find(|queued| queued.name == self.jobs[&index].name && !queued.is_ending());
            match found {
                Some(queued) if self.unfinished_needs(index).all(|need| need.id.is_some()) => {
                    self.job(index).id = Some(queued.id)
                }
                // It waits for a job that is gone.
                Some(queued) => commands::cancel(&[queued.id])?,
                // It may have finished since its key was looked up.
                None => drop(self.collect(index)?),
            }
        }
        let count = self.jobs.values().filter(|job| job.id.is_some()).count();
        if count > 0 {
            self.runner
                .roots
                .progress
                .note(&format!("picked up {} of another run", wording::count(count, "Slurm job")));
        }
        Ok(())
    }

    fn submit_missing(&mut self) -> Result<()> {
        let mut count = 0;
        for index in self.unfinished() {
            if self.jobs[&index].id.is_some() || self.must_not_start(index) {
                continue;
            }
            let (job, folder) = (&self.jobs[&index], self.runner.roots.cache.root());
            if job.submissions == 0 {
                atomic::if_present(fs_err::remove_file(&job.log))?;
            }
            let (script, after): (_, Vec<u64>) =
                (job.script(self.runner.worker)?, self.unfinished_needs(index).filter_map(|need| need.id).collect());
            match self.claim.unless_stopping(|| commands::submit(&job.name, &script, folder, job.task.slurm, &after)) {
                Ok(id) => {
                    let job = self.job(index);
                    (job.id, job.submissions) = (Some(id), job.submissions + 1);
                    count += 1;
                }
                Err(error) if error.fault == Fault::Interrupted => return Err(error),
                Err(error) => {
                    let error = error.within(format!("Slurm took no job for `{}`", job.task.subject.recipe));
                    self.fail(index, error.help("check [slurm] in the recipe and the matrix against `sinfo`"));
                }
            }
        }
        if count > 0 {
            self.runner.roots.progress.note(&format!("submitted {}", wording::count(count, "Slurm job")));
        }
        Ok(())
    }

    fn watch(&mut self) -> Result<()> {
        let (began, mut answered, mut is_silent) = (Instant::now(), Instant::now(), false);
        while !self.jobs.is_empty() {
            match commands::queue() {
                _ if process::is_stopping() => return Err(Error::interrupted()),
                Ok(queue) => {
                    (answered, is_silent) = (Instant::now(), false);
                    self.update_jobs(&queue.into_iter().map(|job| (job.id, job)).collect())?;
                }
                Err(error) if answered.elapsed() > CONTROLLER_TIMEOUT => {
                    return Err(error.help("the jobs go on; once Slurm answers, the same command picks them up"));
                }
                Err(error) if !is_silent => {
                    is_silent = true;
                    self.runner.roots.progress.warn(&format!("{error}; asking again"));
                }
                Err(_) => {}
            }
            // Poll less often as the build goes on, to spare the controller.
            let pause = (began.elapsed() / 60).clamp(Duration::from_millis(400), Duration::from_secs(20));
            std::thread::sleep(if self.jobs.is_empty() { Duration::ZERO } else { pause });
        }
        Ok(())
    }

    fn update_jobs(&mut self, queue: &BTreeMap<u64, QueuedJob>) -> Result<()> {
        let (mut unwanted, mut again) = (Vec::new(), BTreeSet::new());
        for index in self.unfinished() {
            let seen = self.jobs[&index].id.and_then(|id| queue.get(&id));
            let is_waiting =
                seen.is_none_or(|job| job.state == "PENDING") || self.unfinished_needs(index).next().is_some();
            let lacks_a_need = !self.backlog[&index].is_disjoint(&self.failed);
            if lacks_a_need || self.must_not_start(index) && is_waiting && !self.collect(index)? {
                unwanted.extend(self.jobs.remove(&index).and_then(|job| Some((job.name, job.id?))));
                self.failed.insert(index);
            } else if !self.backlog[&index].is_disjoint(&again) {
                // Its dependency names the job that was lost.
                let job = self.job(index);
                unwanted.extend(job.id.take().map(|id| (job.name.clone(), id)));
                job.submissions = 0;
            } else if self.jobs.contains_key(&index) && self.unfinished_needs(index).next().is_none() {
                self.update_job(index, seen)?;
                again.extend(self.jobs.get(&index).filter(|job| job.id.is_none()).map(|_| index));
            }
        }
        if let Err(error) = self.claim.cancel(unwanted.iter().map(|(name, id)| (name.as_str(), *id))) {
            self.runner.roots.progress.warn(&format!("{error}; some jobs that are not needed stay in the queue"));
        }
        self.submit_missing()
    }

    /// Acts on the state of a job whose needs are all built.
    fn update_job(&mut self, index: usize, seen: Option<&QueuedJob>) -> Result<()> {
        if seen.is_none_or(QueuedJob::is_ending) && self.collect(index)? {
            return Ok(());
        }
        let (progress, job) = (self.runner.roots.progress, self.job(index));
        job.follower.show(&job.log, None, false, progress);
        let step = job.task.id;
        match seen {
            Some(queued) if queued.state == "RUNNING" && job.started.is_none() => {
                job.started = Some((queued.node.clone(), Instant::now()));
                progress.report(Event::Started { step });
            }
            Some(queued) if queued.state == "PENDING" && job.started.is_some() => {
                let (node, _) = job.started.take().unzip();
                progress.note(&format!("{step} lost {}, and Slurm has queued it again", node.unwrap_or_default()));
            }
            Some(queued) if queued.is_blocked() && job.blocked_by != queued.reason => {
                progress.note(&format!("{step} waits as Slurm job {}: {}", queued.id, queued.reason));
                job.blocked_by = queued.reason.clone();
            }
            Some(queued) if !queued.has_ended() => {}
            Some(queued) if queued.was_lost() && job.submissions < MOST_SUBMISSIONS => {
                progress.note(&format!("{step} lost {} ({}), and is submitted again", queued.node, queued.state));
                (job.id, job.started) = (None, None);
            }
            _ if job.may_have_result(seen) => {}
            _ => {
                let error = job.failure(seen);
                self.fail(index, error);
            }
        }
        Ok(())
    }

    /// Returns whether the cache has the task's result.
    fn collect(&mut self, index: usize) -> Result<bool> {
        let Some(seconds) = (self.find)(self.jobs[&index].task.key)? else { return Ok(false) };
        self.finish(index, self.success, Duration::try_from_secs_f64(seconds).unwrap_or_default(), Ok(()));
        Ok(true)
    }

    fn fail(&mut self, index: usize, error: Error) {
        let took = self.jobs[&index].started.as_ref().map(|(_, time)| time.elapsed()).unwrap_or_default();
        self.finish(index, "FAILED", took, Err(error.clone()));
        self.failed.insert(index);
        // The error itself is printed at the end, which may be hours away.
        if self.jobs.values().any(|job| job.started.is_some() || self.runner.keep_going) {
            let log = error.quote.as_deref().unwrap_or_default();
            self.runner
                .roots
                .progress
                .warn(&format!("{error}\n{log}\nwaiting for the other jobs; Ctrl-C cancels them"));
        }
    }

    fn finish(&mut self, index: usize, words: &str, took: Duration, end: Result<()>) {
        if let Some(mut job) = self.jobs.remove(&index) {
            if job.id.is_some() {
                job.follower.show(&job.log, None, true, self.runner.roots.progress);
            }
            self.runner.roots.progress.report(Event::Finished { step: job.task.id, outcome: words, took: Some(took) });
            self.ends.insert(job.task.key, end);
        }
    }

    /// As on one machine, a failure lets what is running finish, and nothing else start.
    fn must_not_start(&self, index: usize) -> bool {
        !self.failed.is_empty() && !self.runner.keep_going || !self.backlog[&index].is_disjoint(&self.failed)
    }

    fn unfinished(&self) -> Vec<usize> {
        self.jobs.keys().copied().collect()
    }

    fn unfinished_needs(&self, index: usize) -> impl Iterator<Item = &SlurmJob<'_>> {
        self.backlog[&index].iter().filter_map(|need| self.jobs.get(need))
    }

    fn job(&mut self, index: usize) -> &mut SlurmJob<'a> {
        self.jobs.get_mut(&index).expect("only open jobs are asked for")
    }
}
