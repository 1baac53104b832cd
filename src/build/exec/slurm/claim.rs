//! The jobs that a running rockpkg waits for. Runs that share a cache share jobs, and none cancels another's.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::commands;
use crate::model::{Progress, Result, wording};
use crate::store::cache::Cache;
use crate::sys::{Lock, atomic};

/// A locked file that lists the jobs' names.
pub struct Claim {
    path: PathBuf,
    /// Held to read or change a claim, and to submit or cancel. So no run adopts a job that another is about to cancel,
    /// and Ctrl-C misses no job that is being submitted.
    queue_lock: PathBuf,
    /// All that it listed at first.
    names: BTreeSet<String>,
    _lock: Lock,
}

impl Claim {
    pub fn new(cache: &Cache, names: BTreeSet<String>, progress: &dyn Progress) -> Result<Self> {
        let queue_lock = cache.path("locks/slurm");
        let _queue_lock = Lock::exclusive(&queue_lock, || progress.note("waiting for another run to submit"))?;
        let path = cache.path(format!("locks/slurm-claims/{:016x}", rand::random::<u64>()));
        let lock = Lock::exclusive(&path, || {})?;
        fs_err::write(&path, wording::list(&names, "\n"))?;
        Ok(Self { path, queue_lock, names, _lock: lock })
    }

    pub fn lock_queue(&self) -> Result<Lock> {
        Lock::exclusive(&self.queue_lock, || {})
    }

    /// Claims only `kept` from now on, and cancels those of `dropped` that no other run waits for. Returns how many
    /// jobs those were.
    pub fn reduce(&self, kept: &BTreeSet<&str>, dropped: &BTreeSet<String>) -> Result<usize> {
        let _queue_lock = self.lock_queue()?;
        fs_err::write(&self.path, wording::list(kept, "\n"))?;
        if dropped.is_empty() {
            return Ok(0);
        }
        let mut wanted = BTreeSet::new();
        for other in fs_err::read_dir(atomic::parent(&self.path))? {
            let path = other?.path();
            // A claim whose lock is free was left by a run that died.
            if path != self.path && Lock::if_free(&path)?.is_none() {
                wanted.extend(fs_err::read_to_string(path).unwrap_or_default().lines().map(String::from));
            }
        }
        let queue = commands::queue()?;
        let ids: Vec<u64> = dropped.difference(&wanted).flat_map(|name| queue.live(name)).map(|job| job.id).collect();
        commands::cancel(&ids).map(|()| ids.len())
    }

    /// Cancels the jobs on Ctrl-C, and leaves them running on any other signal. Returns a message for the user.
    pub fn on_signal(&self, is_ctrl_c: bool) -> String {
        if !is_ctrl_c {
            return "the Slurm jobs go on, and the same command picks them up".into();
        }
        let cancelled = self.reduce(&BTreeSet::new(), &self.names);
        self.withdraw();
        match cancelled {
            Ok(count) => format!("cancelled {}; what was finished is in the cache", wording::count(count, "Slurm job")),
            Err(error) => format!("{error}, so the Slurm jobs go on; end them with `scancel`"),
        }
    }

    fn withdraw(&self) {
        let _ = fs_err::remove_file(&self.path);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.withdraw();
    }
}
