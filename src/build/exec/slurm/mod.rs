//! Runs tasks as Slurm jobs, over a cache that every node sees.
//!
//! Slurm orders the jobs and requeues those whose node fails. We only submit and watch, and take
//! nothing for success but a result in the cache.

mod claim;
mod commands;
mod job;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::claim::Claim;
use self::commands::Queued;
use self::job::Job;
use super::schedule::Outcome;
use crate::build::Builder;
use crate::build::cache::record::Lookup;
use crate::build::cache::{Backlog, TaskState, backlog, record};
use crate::model::{Digest, Error, Event, Fault, Result, wording};
use crate::sys::{atomic, process};

/// For a job that Slurm lost and did not requeue.
const MOST_SUBMISSIONS: u32 = 3;
/// How long a controller may take to restart.
const PATIENCE: Duration = Duration::from_secs(600);

struct Run<'a> {
    builder: &'a Builder<'a>,
    worker: &'a [String],
    backlog: &'a Backlog,
    claim: Arc<Claim>,
    /// Those without an outcome, by their task's place in the plan. So each comes after those that it needs.
    jobs: BTreeMap<usize, Job<'a>>,
    outcomes: BTreeMap<Digest, Outcome>,
    failed: BTreeSet<usize>,
}

impl Builder<'_> {
    /// Like `run`. `worker` is the command that runs the task whose id follows it.
    pub fn run_on_slurm(&self, states: &[TaskState], worker: &[String]) -> Result<Vec<Outcome>> {
        let backlog = backlog(self.tasks, states);
        let outcomes = if backlog.is_empty() { BTreeMap::new() } else { self.run_jobs(states, &backlog, worker)? };
        let outcome = |state: &TaskState| {
            state.stage().cloned().map(Outcome::Done).or(outcomes.get(&state.key).cloned()).unwrap_or(Outcome::NotRun)
        };
        Ok(states.iter().map(outcome).collect())
    }

    fn run_jobs(
        &self,
        states: &[TaskState],
        backlog: &Backlog,
        worker: &[String],
    ) -> Result<BTreeMap<Digest, Outcome>> {
        // So that a machine without Slurm says so before any download.
        commands::queue()?;
        // Compute nodes seldom reach the internet.
        self.fetch_ahead(states, backlog.keys().copied())?;
        fs_err::create_dir_all(self.cache.path("logs"))?;

        let job = |&index: &usize| (index, Job::new(&self.tasks[index], states[index].key, self.cache));
        let jobs: BTreeMap<usize, Job<'_>> = backlog.keys().map(job).collect();
        let one_at_a_time = self.cache.lock("slurm", || self.progress.note("waiting for another run to submit"))?;
        let claim = Arc::new(Claim::new(self.cache, jobs.values().map(|job| job.name.clone()).collect())?);
        let given_up = claim.clone();
        let _stop_handler = process::on_stop(move |is_ctrl_c| given_up.give_up(is_ctrl_c));
        let mut run =
            Run { builder: self, worker, backlog, claim, jobs, outcomes: BTreeMap::new(), failed: BTreeSet::new() };
        self.progress.phase("slurm", backlog.len());
        run.pick_up(&commands::queue()?)?;
        run.submit_missing()?;
        drop(one_at_a_time);
        run.watch()?;
        Ok(run.outcomes)
    }
}

impl<'a> Run<'a> {
    /// Takes over the jobs that another run submitted for the same builds.
    fn pick_up(&mut self, queue: &[Queued]) -> Result<()> {
        for index in self.open() {
            let found = queue.iter().find(|queued| queued.name == self.jobs[&index].name && !queued.is_ending());
            match found {
                Some(queued) if self.open_needs(index).all(|need| need.id.is_some()) => {
                    self.job(index).id = Some(queued.id)
                }
                // It waits for a job that is gone.
                Some(queued) => commands::cancel(&[queued.id])?,
                // It may have finished since the survey.
                None => drop(self.collect(index)?),
            }
        }
        let count = self.jobs.values().filter(|job| job.id.is_some()).count();
        if count > 0 {
            self.builder.progress.note(&format!("picked up {} of another run", wording::count(count, "Slurm job")));
        }
        Ok(())
    }

    fn submit_missing(&mut self) -> Result<()> {
        let mut count = 0;
        for index in self.open() {
            if self.jobs[&index].id.is_some() || self.is_doomed(index) {
                continue;
            }
            let (job, folder) = (&self.jobs[&index], self.builder.cache.root());
            if job.submissions == 0 {
                atomic::if_present(fs_err::remove_file(&job.log))?;
            }
            let (script, after): (_, Vec<u64>) =
                (job.script(self.worker)?, self.open_needs(index).filter_map(|need| need.id).collect());
            match self.claim.unless_stopping(|| commands::submit(&job.name, &script, folder, &job.task.slurm, &after)) {
                Ok(id) => {
                    let job = self.job(index);
                    (job.id, job.submissions) = (Some(id), job.submissions + 1);
                    count += 1;
                }
                Err(error) if error.fault == Fault::Interrupted => return Err(error),
                Err(error) => {
                    let error = error.within(format!("Slurm took no job for `{}`", job.task.recipe));
                    self.fail(index, error.help("check [slurm] in the recipe and the matrix against `sinfo`"));
                }
            }
        }
        if count > 0 {
            self.builder.progress.note(&format!("submitted {}", wording::count(count, "Slurm job")));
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
                    self.follow(&queue.into_iter().map(|job| (job.id, job)).collect())?;
                }
                Err(error) if answered.elapsed() > PATIENCE => {
                    return Err(error.help("the jobs go on; once Slurm answers, the same command picks them up"));
                }
                Err(error) if !is_silent => {
                    is_silent = true;
                    self.builder.progress.warn(&format!("{error}; asking again"));
                }
                Err(_) => {}
            }
            // A long build asks seldom, to spare the controller.
            let pause = (began.elapsed() / 60).clamp(Duration::from_millis(400), Duration::from_secs(20));
            std::thread::sleep(if self.jobs.is_empty() { Duration::ZERO } else { pause });
        }
        Ok(())
    }

    fn follow(&mut self, queue: &BTreeMap<u64, Queued>) -> Result<()> {
        let (mut unwanted, mut again) = (Vec::new(), BTreeSet::new());
        for index in self.open() {
            let seen = self.jobs[&index].id.and_then(|id| queue.get(&id));
            let is_waiting = seen.is_none_or(|job| job.state == "PENDING") || self.open_needs(index).next().is_some();
            let lacks_a_need = !self.backlog[&index].is_disjoint(&self.failed);
            if lacks_a_need || self.is_doomed(index) && is_waiting && !self.collect(index)? {
                unwanted.extend(self.jobs.remove(&index).and_then(|job| Some((job.name, job.id?))));
                self.failed.insert(index);
            } else if !self.backlog[&index].is_disjoint(&again) {
                // Its dependency names the job that was lost.
                let job = self.job(index);
                unwanted.extend(job.id.take().map(|id| (job.name.clone(), id)));
                job.submissions = 0;
            } else if self.jobs.contains_key(&index) && self.open_needs(index).next().is_none() {
                self.judge(index, seen)?;
                again.extend(self.jobs.get(&index).filter(|job| job.id.is_none()).map(|_| index));
            }
        }
        if let Err(error) = self.claim.cancel(unwanted.iter().map(|(name, id)| (name.as_str(), *id))) {
            self.builder.progress.warn(&format!("{error}; some jobs that are not needed stay in the queue"));
        }
        self.submit_missing()
    }

    /// For a job whose needs are all built.
    fn judge(&mut self, index: usize, seen: Option<&Queued>) -> Result<()> {
        if seen.is_none_or(Queued::is_ending) && self.collect(index)? {
            return Ok(());
        }
        let (progress, job) = (self.builder.progress, self.job(index));
        let step = &job.task.id;
        match seen {
            Some(queued) if queued.state == "RUNNING" && job.started.is_none() => {
                job.started = Some((queued.node.clone(), Instant::now()));
                progress.tell(Event::Started { step });
            }
            Some(queued) if queued.state == "PENDING" && job.started.is_some() => {
                let (node, _) = job.started.take().unzip();
                progress.note(&format!("{step} lost {}, and Slurm has queued it again", node.unwrap_or_default()));
            }
            Some(queued) if queued.is_stuck() && job.stuck_on != queued.reason => {
                progress.note(&format!("{step} waits as Slurm job {}: {}", queued.id, queued.reason));
                job.stuck_on = queued.reason.clone();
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
        let Lookup::Found(stage) = record::look_up(self.builder.cache, self.jobs[&index].key)? else {
            return Ok(false);
        };
        let took = Duration::try_from_secs_f64(stage.about.seconds).unwrap_or_default();
        self.settle(index, "built", took, Outcome::Done(stage));
        Ok(true)
    }

    fn fail(&mut self, index: usize, error: Error) {
        let took = self.jobs[&index].started.as_ref().map(|(_, time)| time.elapsed()).unwrap_or_default();
        self.settle(index, "FAILED", took, Outcome::Failed(error.clone()));
        self.failed.insert(index);
        // The error itself is printed at the end, which may be hours away.
        if self.jobs.values().any(|job| job.started.is_some() || self.builder.keep_going) {
            let log = error.quote.as_deref().unwrap_or_default();
            self.builder.progress.warn(&format!("{error}\n{log}\nwaiting for the other jobs; Ctrl-C cancels them"));
        }
    }

    fn settle(&mut self, index: usize, words: &str, took: Duration, outcome: Outcome) {
        if let Some(job) = self.jobs.remove(&index) {
            self.builder.progress.tell(Event::Finished { step: &job.task.id, outcome: words, took: Some(took) });
            self.outcomes.insert(job.key, outcome);
        }
    }

    /// As on one machine, a failure lets what is running finish, and nothing else start.
    fn is_doomed(&self, index: usize) -> bool {
        !self.failed.is_empty() && !self.builder.keep_going || !self.backlog[&index].is_disjoint(&self.failed)
    }

    fn open(&self) -> Vec<usize> {
        self.jobs.keys().copied().collect()
    }

    fn open_needs(&self, index: usize) -> impl Iterator<Item = &Job<'_>> {
        self.backlog[&index].iter().filter_map(|need| self.jobs.get(need))
    }

    fn job(&mut self, index: usize) -> &mut Job<'a> {
        self.jobs.get_mut(&index).expect("only open jobs are asked for")
    }
}
