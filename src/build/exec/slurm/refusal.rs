//! Failures of Slurm's commands that pass with time. Only their messages tell them from the others.

use std::time::{Duration, Instant};

use crate::model::{Error, Progress, Result};
use crate::sys::process;

/// How long a controller may take to restart.
const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(600);

/// The end of what sbatch says when the controller holds `MaxJobCount` jobs.
pub const CLUSTER_IS_FULL: &str = "sleeping and retrying";
const USER_LIMITS: [&str; 2] = ["AssocMaxSubmitJobLimit", "QOSMaxSubmitJobPerUserLimit"];
const SHARED_LIMITS: [&str; 3] = ["AssocGrpSubmitJobsLimit", "MaxSubmitJobsPerAccount", "QOSGrpSubmitJobsLimit"];
const NO_ANSWER: [&str; 12] = [
    "Communication connection failure",
    "Connection refused",
    "Connection reset",
    "Connection timed out",
    "in standby mode",
    // The only dependencies are ours, and the next attempt names no job that has ended.
    "Job dependency problem",
    "Message receive failure",
    "Message send failure",
    "Socket timed out",
    "Unable to contact slurm controller",
    "Unexpected missing socket error",
    "Zero Bytes were transmitted or received",
];

#[derive(Clone, Copy)]
pub enum Refusal {
    /// The user has as many jobs as this limit allows.
    UserLimit(&'static str),
    /// The account, the QOS or the cluster has.
    SharedLimit(&'static str),
    /// The controller may have acted all the same.
    NoAnswer,
}

impl Refusal {
    /// `None` if asking again would not help.
    pub fn of(error: &Error) -> Option<Self> {
        let said = error.quote.as_deref()?;
        let find = |words: &[&'static str]| words.iter().copied().find(|words| said.contains(words));
        let shared = || find(&SHARED_LIMITS).or(find(&[CLUSTER_IS_FULL]).map(|_| "MaxJobCount"));
        let limit = find(&USER_LIMITS).map(Self::UserLimit).or_else(|| shared().map(Self::SharedLimit));
        limit.or(find(&NO_ANSWER).map(|_| Self::NoAnswer))
    }
}

/// The time for which the controller has not answered.
#[derive(Default)]
pub struct Silence(Option<Instant>);

impl Silence {
    /// Warns of the first failure, and returns one that comes too late.
    pub fn bear(&mut self, error: Error, progress: &dyn Progress) -> Result<()> {
        let since = self.0.get_or_insert_with(|| {
            let said = error.quote.as_deref().and_then(|said| said.lines().last()).unwrap_or(&error.message);
            progress.warn(&format!("{said}; asking again"));
            Instant::now()
        });
        match since.elapsed() < CONTROLLER_TIMEOUT {
            true => Ok(()),
            false => Err(error.help("the jobs go on; once Slurm answers, the same command picks them up")),
        }
    }
}

/// Pauses that double up to a minute, to spare the controller.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
    until: Option<Instant>,
}

impl Backoff {
    /// Returns the pause that starts now.
    pub fn fail(&mut self) -> Duration {
        let pause = Duration::from_millis(500 << self.failures.min(7));
        (self.failures, self.until) = (self.failures + 1, Some(Instant::now() + pause));
        pause
    }

    pub fn is_over(&self) -> bool {
        self.until.is_none_or(|until| until <= Instant::now())
    }
}

/// Repeats a command for as long as its failure `may_pass`, and the controller may be restarting.
pub fn until_answered<T>(
    progress: &dyn Progress,
    may_pass: fn(&Error) -> bool,
    command: impl Fn() -> Result<T>,
) -> Result<T> {
    let (mut silence, mut backoff) = (Silence::default(), Backoff::default());
    loop {
        match command() {
            _ if process::is_stopping() => return Err(Error::interrupted()),
            Err(error) if may_pass(&error) => silence.bear(error, progress)?,
            result => return result,
        }
        std::thread::sleep(backoff.fail());
    }
}
