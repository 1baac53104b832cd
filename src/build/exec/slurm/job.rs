//! One task's job: its name, its script, which job of the queue it is, and what its end means.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use minijinja::context;
use minijinja::value::Serde;

use super::commands;
use super::queue::{Queue, QueuedJob};
use crate::build::log;
use crate::build::log::{Follower, Log};
use crate::model::{Digest, Error, Result, Subject, template};
use crate::store::cache::Cache;
use crate::sys::{atomic, process};
use crate::workspace::Slurm;

/// NFS can take a minute to show a new file.
const RESULT_DELAY: Duration = Duration::from_secs(90);
/// The limit for a task whose jobs keep ending through no fault of its own.
const MOST_JOBS: u32 = 3;
/// The script's exit status if the cache lacks a build that the task needs.
const LACKS_A_NEED: u8 = 75;
/// The exit status after SIGTERM.
const STOPPED: u8 = 143;
/// rockpkg's status for a workspace that is gone or not as planned, and the shell's for a program that is gone.
const CANNOT_START: [u8; 3] = [2, 126, 127];

/// A task or a test that a job is to run.
#[derive(Clone)]
pub struct JobRequest<'a> {
    pub id: &'a str,
    pub subject: Subject,
    pub slurm: &'a Slurm,
    /// The key that its result is stored under.
    pub key: Digest,
}

/// What to do about a job that has ended and left no result.
pub enum Verdict {
    Wait,
    /// It has the reason.
    SubmitAgain(String),
    Fail(Error),
}

pub struct SlurmJob<'a> {
    pub task: JobRequest<'a>,
    /// It includes a digest of the cache's path and the key, so that a later run can recognise the job.
    pub name: String,
    pub log: PathBuf,
    pub follower: Follower,
    pub id: Option<u64>,
    /// As the queue shows it, or as it ended if the queue has forgotten it since.
    pub seen: Option<QueuedJob>,
    /// The node and the time, once it was seen running.
    pub started: Option<(String, Instant)>,
    /// The reason for waiting that was last reported.
    pub blocked_by: String,
    /// Whether this run's `sbatch` may have queued it.
    pub is_ours: bool,
    /// The records of the builds that it needs.
    needs: Vec<PathBuf>,
    /// Jobs of this name whose end says nothing about the task.
    ignored: BTreeSet<u64>,
    replaced: u32,
    completed: Option<Instant>,
}

impl<'a> SlurmJob<'a> {
    pub fn new(task: JobRequest<'a>, needs: Vec<PathBuf>, cache: &Cache) -> Self {
        let tag = Digest::of_value(&(cache.root().as_os_str().as_encoded_bytes(), task.key)).short();
        let name = format!("rockpkg.{}.{tag}", task.id);
        let log = Log::path_of(cache, &name);
        Self {
            task,
            name,
            log,
            follower: Follower::default(),
            id: None,
            seen: None,
            started: None,
            blocked_by: String::new(),
            is_ours: false,
            needs,
            ignored: BTreeSet::new(),
            replaced: 0,
            completed: None,
        }
    }

    /// `worker` is the command that runs the task whose id follows it.
    pub fn submit(&mut self, worker: &[String], cache: &Cache, after: &[u64]) -> Result<()> {
        let scratch = self.task.slurm.scratch.iter().map(|folder| format!("--scratch={folder}"));
        let words: Vec<String> = worker.iter().cloned().chain([self.task.id.into()]).chain(scratch).collect();
        let values = context! {
            log => self.log.to_string_lossy(),
            words => Serde(words),
            needs => Serde(Vec::from_iter(self.needs.iter().map(|path| path.to_string_lossy()))),
            seconds => RESULT_DELAY.as_secs(),
            stopped => STOPPED,
            lacks_a_need => LACKS_A_NEED,
        };
        let script = template::render("slurm/job.sh", &values)?;
        self.is_ours = true;
        self.id = Some(commands::submit(&self.name, &script, cache.root(), self.task.slurm, after)?);
        Ok(())
    }

    /// Sets aside the jobs that ended before this run began, and their log.
    pub fn ignore_earlier(&mut self, queue: &Queue) -> Result<()> {
        self.ignored.extend(queue.named(&self.name).filter(|job| job.is_ending()).map(|job| job.id));
        if queue.live(&self.name).next().is_none() {
            atomic::if_present(fs_err::remove_file(&self.log))?;
        }
        Ok(())
    }

    /// Takes the job that another run submitted, or that `sbatch` queued without saying so. Returns whether there is one.
    pub fn adopt(&mut self, queue: &Queue) -> bool {
        let is_new = |id: &u64| !self.ignored.contains(id);
        let ended = || queue.named(&self.name).map(|job| job.id).rfind(is_new);
        let forgotten = || self.logged_end().map(|(id, _)| id).filter(is_new);
        self.id = queue.live(&self.name).next().map(|job| job.id).or_else(ended).or_else(forgotten);
        self.id.is_some()
    }

    /// Looks the job up. If it was queued twice, the older one counts, and the ids of the others are returned.
    pub fn observe(&mut self, queue: &Queue) -> Vec<u64> {
        let Some(id) = self.id else { return Vec::new() };
        let id = queue.live(&self.name).next().map_or(id, |oldest| id.min(oldest.id));
        let now = queue.named(&self.name).find(|job| job.id == id).cloned();
        (self.id, self.seen) = (Some(id), now.or(self.seen.take().filter(QueuedJob::has_ended)));
        let is_live = self.seen.as_ref().is_some_and(|job| !job.is_ending());
        let twins = queue.live(&self.name).filter(|job| is_live && job.id != id && job.state == "PENDING");
        let twins: Vec<u64> = twins.map(|job| job.id).collect();
        self.ignored.extend(&twins);
        twins
    }

    /// For a job that has ended and left no result.
    pub fn verdict(&mut self) -> Verdict {
        let end = self.logged_end().filter(|(id, _)| Some(*id) == self.id).map(|(_, end)| end);
        let reason = match (&self.seen, end) {
            (Some(job), _) if job.was_lost() => format!("lost {} ({})", job.node, job.state),
            (Some(job), _) if job.lost_a_dependency() => "waited for a job that was lost".into(),
            (None, None) => "was forgotten by Slurm".into(),
            (_, Some(LACKS_A_NEED)) => "did not find the builds that it needs".into(),
            (_, Some(status)) if !self.is_ours && CANNOT_START.contains(&status) => {
                "failed with the workspace of another run".into()
            }
            _ if self.state(end) == "COMPLETED"
                && self.completed.get_or_insert_with(Instant::now).elapsed() < RESULT_DELAY =>
            {
                return Verdict::Wait;
            }
            _ => return Verdict::Fail(self.failure(end)),
        };
        self.replaced += 1;
        if self.replaced == MOST_JOBS {
            return Verdict::Fail(self.failure(end));
        }
        self.ignored.extend(self.id.take());
        (self.seen, self.started, self.is_ours) = (None, None, false);
        Verdict::SubmitAgain(reason)
    }

    fn log_tail(&self) -> Vec<u8> {
        fs_err::File::open(&self.log).map(|file| log::tail_of(&file)).unwrap_or_default()
    }

    /// A job's id and exit status, from the last line of the log. That outlasts Slurm's own record.
    fn logged_end(&self) -> Option<(u64, u8)> {
        let line = process::last_lines(&self.log_tail(), 1);
        let (id, status) = line.rsplit_once("rockpkg: Slurm job ")?.1.split_once(" ended with status ")?;
        Some((id.parse().ok()?, status.parse().ok()?))
    }

    /// Slurm's word for it, as far as the log tells that for a forgotten job.
    fn state(&self, end: Option<u8>) -> &str {
        match (&self.seen, end) {
            (Some(job), _) => &job.state,
            (None, Some(0)) => "COMPLETED",
            (None, _) => "",
        }
    }

    fn failure(&self, end: Option<u8>) -> Error {
        let (printed, seen) = (self.log_tail(), self.seen.as_ref());
        let whole_log = format!("the job's log is {}", self.log.display());
        let unshared =
            "the nodes must see the cache, the workspace and rockpkg itself at the paths that they have here";
        let (how, help) = match self.state(end) {
            "TIMEOUT" | "DEADLINE" => ("ran out of time", "raise `time` under [slurm], in the recipe or the matrix"),
            "OUT_OF_MEMORY" => ("ran out of memory", "raise `memory` or lower `cpus` under [slurm]"),
            "CANCELLED" => ("was cancelled", "run the same command again"),
            "COMPLETED" => ("left no result in the cache", unshared),
            "" if end == Some(STOPPED) => ("was cancelled or ran out of time", "`sacct --jobs ID` says which"),
            _ if seen.is_some_and(QueuedJob::was_lost) => ("kept losing its node", "see `sinfo -R`, then try again"),
            _ if printed.is_empty() => ("failed before it could write a log", unshared),
            _ if end == Some(LACKS_A_NEED) => ("did not find the builds that it needs", unshared),
            _ => ("failed", whole_log.as_str()),
        };
        let node = seen.filter(|job| !job.node.is_empty()).map(|job| format!(" on {}", job.node)).unwrap_or_default();
        Error::job(format!("{} {how}{node} (Slurm job {})", self.task.id, self.id.unwrap_or_default()))
            .quote(process::last_lines(&printed, 30))
            .help(help)
            .about(self.task.subject.clone())
    }
}
