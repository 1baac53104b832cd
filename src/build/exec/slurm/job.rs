//! One task's job: its name, its script, and what its end means.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use minijinja::context;
use minijinja::value::Serde;

use super::commands::QueuedJob;
use crate::build::log;
use crate::build::log::{Follower, Log};
use crate::model::{Digest, Error, Result, Subject, template};
use crate::store::cache::Cache;
use crate::sys::process;
use crate::workspace::Slurm;

/// NFS can take a minute to show a new file.
const RESULT_DELAY: Duration = Duration::from_secs(90);

/// A task or a test that a job is to run.
#[derive(Clone)]
pub struct JobRequest<'a> {
    pub id: &'a str,
    pub subject: Subject,
    pub slurm: &'a Slurm,
    /// The key that its result is stored under.
    pub key: Digest,
}

pub struct SlurmJob<'a> {
    pub task: JobRequest<'a>,
    /// It includes a digest of the cache's path and the key, so that a later run can recognise the job.
    pub name: String,
    pub log: PathBuf,
    pub follower: Follower,
    pub id: Option<u64>,
    pub submissions: u32,
    /// The node and the time, once it was seen running.
    pub started: Option<(String, Instant)>,
    /// The reason for waiting that was last reported.
    pub blocked_by: String,
    completed: Option<Instant>,
}

impl<'a> SlurmJob<'a> {
    pub fn new(task: JobRequest<'a>, cache: &Cache) -> Self {
        let tag = Digest::of_value(&(cache.root().as_os_str().as_encoded_bytes(), task.key)).short();
        let name = format!("rockpkg.{}.{tag}", task.id);
        let log = Log::path_of(cache, &name);
        Self {
            task,
            name,
            log,
            follower: Follower::default(),
            id: None,
            submissions: 0,
            started: None,
            blocked_by: String::new(),
            completed: None,
        }
    }

    /// `worker` is the command that runs the task whose id follows it.
    pub fn script(&self, worker: &[String]) -> Result<String> {
        let scratch = self.task.slurm.scratch.iter().map(|folder| format!("--scratch={folder}"));
        let words: Vec<String> = worker.iter().cloned().chain([self.task.id.into()]).chain(scratch).collect();
        template::render("slurm/job.sh", &context!(log => self.log.to_string_lossy(), words => Serde(words)))
    }

    /// For a job that has ended and left no result: whether one may yet appear.
    pub fn may_have_result(&mut self, seen: Option<&QueuedJob>) -> bool {
        seen.is_some_and(|job| job.state == "COMPLETED")
            && self.completed.get_or_insert_with(Instant::now).elapsed() < RESULT_DELAY
    }

    pub fn failure(&self, seen: Option<&QueuedJob>) -> Error {
        let printed = fs_err::File::open(&self.log).map(|file| log::tail_of(&file)).unwrap_or_default();
        let whole_log = format!("the job's log is {}", self.log.display());
        let unshared =
            "the nodes must see the cache, the workspace and rockpkg itself at the paths that they have here";
        let (how, help) = match seen.map_or("", |job| job.state.as_str()) {
            "TIMEOUT" | "DEADLINE" => ("ran out of time", "raise `time` under [slurm], in the recipe or the matrix"),
            "OUT_OF_MEMORY" => ("ran out of memory", "raise `memory` or lower `cpus` under [slurm]"),
            "CANCELLED" => ("was cancelled", "run the same command again"),
            "COMPLETED" => ("left no result in the cache", unshared),
            _ if seen.is_some_and(QueuedJob::was_lost) => ("kept losing its node", "see `sinfo -R`, then try again"),
            _ if printed.is_empty() => ("failed before it could write a log", unshared),
            _ => ("failed", whole_log.as_str()),
        };
        let node = seen.filter(|job| !job.node.is_empty()).map(|job| format!(" on {}", job.node)).unwrap_or_default();
        Error::job(format!("{} {how}{node} (Slurm job {})", self.task.id, self.id.unwrap_or_default()))
            .quote(process::last_lines(&printed, 30))
            .help(help)
            .about(self.task.subject.clone())
    }
}
