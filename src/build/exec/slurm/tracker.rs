//! Submits a backlog's jobs as Slurm takes them, and watches them until each task has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::claim::Claim;
use super::commands;
use super::job::{SlurmJob, Verdict};
use super::queue::{Queue, QueuedJob};
use super::refusal::{Backoff, Refusal, Silence, until_answered};
use crate::build::cache::Backlog;
use crate::model::{Digest, Error, Event, Fault, Progress, Result, wording};
use crate::store::cache::Cache;
use crate::sys::process;

/// A limit on the user's jobs that is met this often with no job in the queue is one of zero.
const MOST_IDLE_REFUSALS: u32 = 3;
/// Others' jobs can fill a shared limit for a long time. One that stays full for this long may be one of zero.
const LONGEST_IDLE_WAIT: Duration = Duration::from_secs(12 * 3600);

/// How long the result with a key took, if the cache has it.
pub type FindResult<'a> = &'a dyn Fn(Digest) -> Result<Option<f64>>;

/// How each job ended, by its key. One that never ran has no entry.
pub type Ends = BTreeMap<Digest, Result<()>>;

/// What stays the same while the jobs run.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
    pub keep_going: bool,
    pub worker: &'a [String],
    pub backlog: &'a Backlog,
    pub claim: &'a Claim,
    pub find: FindResult<'a>,
    /// The word for a job that succeeded.
    pub success: &'a str,
}

pub struct JobTracker<'a> {
    watch: Watch<'a>,
    /// The unfinished jobs, by their task's index in the plan, so each comes after those that it needs.
    jobs: BTreeMap<usize, SlurmJob<'a>>,
    ends: Ends,
    failed: BTreeSet<usize>,
    /// These five are about what `sbatch` has refused.
    backoff: Backoff,
    silence: Silence,
    idle_refusals: u32,
    idle_since: Option<Instant>,
    reported_limits: BTreeSet<&'static str>,
}

impl<'a> JobTracker<'a> {
    pub fn new(watch: Watch<'a>, jobs: BTreeMap<usize, SlurmJob<'a>>) -> Self {
        Self {
            watch,
            jobs,
            ends: Ends::new(),
            failed: BTreeSet::new(),
            backoff: Backoff::default(),
            silence: Silence::default(),
            idle_refusals: 0,
            idle_since: None,
            reported_limits: BTreeSet::new(),
        }
    }

    pub fn run(mut self) -> Result<Ends> {
        let began = Instant::now();
        self.submit_missing(true)?;
        while !self.jobs.is_empty() {
            // Poll less often as the build goes on, to spare the controller.
            std::thread::sleep((began.elapsed() / 60).clamp(Duration::from_millis(400), Duration::from_secs(20)));
            self.update_jobs(&self.until_answered(commands::queue)?)?;
            self.submit_missing(false)?;
        }
        Ok(self.ends)
    }

    fn until_answered<T>(&self, command: impl Fn() -> Result<T>) -> Result<T> {
        until_answered(self.watch.progress, |_| true, command)
    }

    /// The tasks that may start and have no job. Those that need nothing come first, since Slurm may take only a few.
    fn missing(&self) -> Vec<usize> {
        let mut missing = self.unfinished();
        missing.retain(|&index| self.jobs[&index].id.is_none() && !self.must_not_start(index));
        missing.sort_by_key(|&index| self.unfinished_needs(index).next().is_some());
        missing
    }

    fn submit_missing(&mut self, is_first: bool) -> Result<()> {
        if !self.backoff.is_over() || self.missing().is_empty() {
            return Ok(());
        }
        let Watch { claim, progress, .. } = self.watch;
        let (_lock, queue) = self.until_answered(|| Ok((claim.lock_queue()?, commands::queue()?)))?;
        let mut adopted = 0;
        for index in self.missing() {
            let job = self.job(index);
            if is_first {
                job.ignore_earlier(&queue)?;
            }
            match job.adopt(&queue) {
                true if job.is_ours => (self.backoff, self.silence) = Default::default(),
                true => adopted += 1,
                // It may have finished since its key was looked up.
                false => drop(self.collect(index)?),
            }
        }
        if adopted > 0 {
            progress.note(&format!("picked up {} of another run", wording::count(adopted, "Slurm job")));
        }
        match self.submit(&queue)? {
            0 => {}
            count => progress.note(&format!("submitted {}", wording::count(count, "Slurm job"))),
        }
        Ok(())
    }

    /// Returns how many jobs Slurm took.
    fn submit(&mut self, queue: &Queue) -> Result<usize> {
        let Watch { cache, progress, worker, .. } = self.watch;
        let (mut submitted, mut full) = (BTreeSet::new(), Vec::new());
        for index in self.missing() {
            // A dependency on a job that has ended would be dropped or refused once Slurm forgets that job.
            let is_live = |need: &SlurmJob<'_>, id| queue.live(&need.name).any(|job| job.id == id);
            let live_id = |need: &SlurmJob<'_>| need.id.filter(|id| submitted.contains(id) || is_live(need, *id));
            let Some(after) = self.unfinished_needs(index).map(live_id).collect::<Option<Vec<u64>>>() else { continue };
            // Each partition, account and QOS may have a limit of its own.
            let slurm = self.jobs[&index].task.slurm;
            let scope = (&slurm.partition, &slurm.account, &slurm.options);
            if self.must_not_start(index) || full.contains(&scope) {
                continue;
            }
            if process::is_stopping() {
                return Err(Error::interrupted());
            }
            let job = self.job(index);
            let Err(error) = job.submit(worker, cache, &after) else {
                submitted.extend(job.id);
                (self.backoff, self.silence, self.idle_refusals, self.idle_since) = Default::default();
                continue;
            };
            match Refusal::of(&error) {
                Some(Refusal::NoAnswer) => {
                    self.backoff.fail();
                    return self.silence.bear(error, progress).map(|()| submitted.len());
                }
                Some(Refusal::UserLimit(_)) if submitted.is_empty() && queue.is_idle() && self.has_no_quota() => {
                    self.refuse(index, error, "the limit allows you no job; check `account` and the QOS under [slurm]")
                }
                Some(Refusal::SharedLimit(_))
                    if submitted.is_empty() && queue.is_idle() && self.has_waited_too_long() =>
                {
                    self.refuse(index, error, "the limit has allowed no job for twelve hours; ask the cluster's owner")
                }
                Some(Refusal::UserLimit(limit) | Refusal::SharedLimit(limit)) => {
                    self.job(index).is_ours = false;
                    if self.reported_limits.insert(limit) {
                        progress
                            .note(&format!("Slurm takes no more jobs for now ({limit}); the rest follow as it does"));
                    }
                    self.silence = Silence::default();
                    full.push(scope);
                }
                // A site's wrapper may have failed after `sbatch` did not.
                None if commands::queue().is_ok_and(|queue| self.job(index).adopt(&queue)) => {
                    submitted.extend(self.jobs[&index].id)
                }
                None => self.refuse(index, error, "check [slurm] in the recipe and the matrix against `sinfo`"),
            }
        }
        if !full.is_empty() {
            self.backoff.fail();
        }
        Ok(submitted.len())
    }

    /// Counts a refusal that no job of the user's explains.
    fn has_no_quota(&mut self) -> bool {
        self.idle_refusals += 1;
        self.idle_refusals >= MOST_IDLE_REFUSALS
    }

    fn has_waited_too_long(&mut self) -> bool {
        self.idle_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_IDLE_WAIT
    }

    fn refuse(&mut self, index: usize, error: Error, help: &str) {
        let error = error.within(format!("Slurm took no job for `{}`", self.jobs[&index].task.subject.recipe));
        self.fail(index, error.help(help));
    }

    fn update_jobs(&mut self, queue: &Queue) -> Result<()> {
        let (count, mut dropped, mut twins) = (self.jobs.len(), BTreeSet::new(), Vec::new());
        for index in self.unfinished() {
            twins.extend(self.job(index).observe(queue));
            let (job, is_ready) = (&self.jobs[&index], self.unfinished_needs(index).next().is_none());
            let is_waiting =
                !is_ready || job.id.is_none() || job.seen.as_ref().is_some_and(|job| job.state == "PENDING");
            let has_job = job.id.is_some();
            if self.lacks_a_need(index) || self.must_not_start(index) && is_waiting && !self.collect(index)? {
                dropped.extend(self.jobs.remove(&index).map(|job| job.name));
                self.failed.insert(index);
            } else if is_ready && has_job && self.jobs.contains_key(&index) {
                self.update_job(index)?;
            }
        }
        if self.jobs.len() == count && twins.is_empty() {
            return Ok(());
        }
        // A job that has ended leaves room for another.
        self.backoff = Backoff::default();
        let kept = self.jobs.values().map(|job| job.name.as_str()).collect();
        let cancel = || commands::cancel(&twins).and_then(|()| self.watch.claim.reduce(&kept, &dropped));
        match until_answered(self.watch.progress, |error| Refusal::of(error).is_some(), cancel) {
            Err(error) if error.fault == Fault::Interrupted => return Err(error),
            Err(error) => {
                self.watch.progress.warn(&format!("{error}; some jobs that are not needed stay in the queue"))
            }
            Ok(_) => {}
        }
        Ok(())
    }

    /// Acts on the state of a job whose needs are all built.
    fn update_job(&mut self, index: usize) -> Result<()> {
        let seen = self.jobs[&index].seen.clone();
        if seen.as_ref().is_none_or(QueuedJob::is_ending) && self.collect(index)? {
            return Ok(());
        }
        let (progress, job) = (self.watch.progress, self.job(index));
        job.follower.show(&job.log, None, false, progress);
        progress.report(Event::Running { step: job.task.id, part: job.follower.part_done() });
        let step = job.task.id;
        match seen {
            Some(queued) if queued.state == "RUNNING" && job.started.is_none() => {
                job.started = Some((queued.node, Instant::now()));
                progress.report(Event::Started { step });
            }
            Some(queued) if queued.state == "PENDING" && job.started.is_some() => {
                let (node, _) = job.started.take().unzip();
                progress.note(&format!("{step} lost {}, and Slurm has queued it again", node.unwrap_or_default()));
            }
            Some(queued) if queued.is_blocked() && job.blocked_by != queued.reason => {
                progress.note(&format!("{step} waits as Slurm job {}: {}", queued.id, queued.reason));
                job.blocked_by = queued.reason;
            }
            Some(queued) if !queued.has_ended() => {}
            _ => match job.verdict() {
                Verdict::Wait => {}
                Verdict::SubmitAgain(reason) => progress.note(&format!("{step} {reason}, and is submitted again")),
                Verdict::Fail(error) => self.fail(index, error),
            },
        }
        Ok(())
    }

    /// Returns whether the cache has the task's result.
    fn collect(&mut self, index: usize) -> Result<bool> {
        let Some(seconds) = (self.watch.find)(self.jobs[&index].task.key)? else { return Ok(false) };
        self.finish(index, self.watch.success, Duration::try_from_secs_f64(seconds).unwrap_or_default(), Ok(()));
        Ok(true)
    }

    fn fail(&mut self, index: usize, error: Error) {
        let took = self.jobs[&index].started.as_ref().map(|(_, time)| time.elapsed()).unwrap_or_default();
        self.finish(index, "FAILED", took, Err(error.clone()));
        self.failed.insert(index);
        // The error itself is printed at the end, which may be hours away.
        if self.jobs.values().any(|job| job.started.is_some() || self.watch.keep_going) {
            let log = error.quote.as_deref().unwrap_or_default();
            self.watch.progress.warn(&format!("{error}\n{log}\nwaiting for the other jobs; Ctrl-C cancels them"));
        }
    }

    fn finish(&mut self, index: usize, words: &str, took: Duration, end: Result<()>) {
        if let Some(mut job) = self.jobs.remove(&index) {
            if job.id.is_some() {
                job.follower.show(&job.log, None, true, self.watch.progress);
            }
            self.watch.progress.report(Event::Finished { step: job.task.id, outcome: words, took: Some(took) });
            self.ends.insert(job.task.key, end);
        }
    }

    fn lacks_a_need(&self, index: usize) -> bool {
        !self.watch.backlog[&index].is_disjoint(&self.failed)
    }

    /// As on one machine, a failure lets what is running finish, and nothing else start.
    fn must_not_start(&self, index: usize) -> bool {
        !self.failed.is_empty() && !self.watch.keep_going || self.lacks_a_need(index)
    }

    fn unfinished(&self) -> Vec<usize> {
        self.jobs.keys().copied().collect()
    }

    fn unfinished_needs(&self, index: usize) -> impl Iterator<Item = &SlurmJob<'_>> {
        self.watch.backlog[&index].iter().filter_map(|need| self.jobs.get(need))
    }

    fn job(&mut self, index: usize) -> &mut SlurmJob<'a> {
        self.jobs.get_mut(&index).expect("only open jobs are asked for")
    }
}
