//! Our user's jobs at one moment.

use std::collections::BTreeMap;

/// A job as `squeue` shows it.
#[derive(Clone)]
pub struct QueuedJob {
    pub id: u64,
    pub state: String,
    pub node: String,
    pub reason: String,
    pub name: String,
}

impl QueuedJob {
    /// Whether the cluster ended it, through no fault of the task's.
    pub fn was_lost(&self) -> bool {
        ["BOOT_FAIL", "NODE_FAIL", "PREEMPTED"].contains(&self.state.as_str())
    }

    pub fn has_ended(&self) -> bool {
        let others = ["CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "REVOKED", "TIMEOUT"];
        self.was_lost() || others.contains(&self.state.as_str())
    }

    pub fn is_ending(&self) -> bool {
        self.has_ended() || self.state == "COMPLETING"
    }

    /// Whether Slurm dropped it because a job that it waited for did not succeed.
    pub fn lost_a_dependency(&self) -> bool {
        self.state == "CANCELLED" && self.reason == "DependencyNeverSatisfied"
    }

    /// Whether it is pending for an unusual reason, and may never start.
    pub fn is_blocked(&self) -> bool {
        let usual = ["BeginTime", "Cleaning", "Dependency", "None", "Priority", "Prolog", "Resources"];
        self.state == "PENDING" && !usual.iter().any(|reason| self.reason.starts_with(reason))
    }
}

/// Jobs are found by name, since a controller that has lost its state gives the same ids again.
pub struct Queue(BTreeMap<String, Vec<QueuedJob>>);

impl Queue {
    pub const FORMAT: &str = "%A|%T|%N|%r|%j";

    pub fn parse(printed: &str) -> Self {
        let job = |line: &str| {
            let mut fields = line.splitn(5, '|').map(String::from);
            let id = fields.next()?.parse().ok()?;
            Some(QueuedJob {
                id,
                state: fields.next()?,
                node: fields.next()?,
                reason: fields.next()?,
                name: fields.next()?,
            })
        };
        let mut by_name = BTreeMap::<String, Vec<QueuedJob>>::new();
        printed.lines().filter_map(job).for_each(|job| by_name.entry(job.name.clone()).or_default().push(job));
        by_name.values_mut().for_each(|jobs| jobs.sort_by_key(|job| job.id));
        Self(by_name)
    }

    /// The oldest first.
    pub fn named<'a>(&'a self, name: &str) -> impl DoubleEndedIterator<Item = &'a QueuedJob> + use<'a> {
        self.0.get(name).into_iter().flatten()
    }

    /// Those that wait or run.
    pub fn live<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a QueuedJob> + use<'a> {
        self.named(name).filter(|job| !job.is_ending())
    }

    /// Whether nothing counts against a limit on the user's jobs.
    pub fn is_idle(&self) -> bool {
        self.0.values().flatten().all(QueuedJob::has_ended)
    }
}
