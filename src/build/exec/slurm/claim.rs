//! The jobs that a running rockpkg waits for. Runs that share a cache share jobs, and none cancels another's.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use super::commands;
use crate::model::{Error, Result, wording};
use crate::store::cache::Cache;
use crate::sys::{Lock, atomic, process};

/// A locked file that lists the jobs' names.
pub struct Claim {
    path: PathBuf,
    names: BTreeSet<String>,
    /// Held while a job is submitted, so that Ctrl-C misses none.
    submitting: Mutex<()>,
    _lock: Lock,
}

impl Claim {
    pub fn new(cache: &Cache, names: BTreeSet<String>) -> Result<Self> {
        let path = cache.path(format!("locks/slurm-claims/{:016x}", rand::random::<u64>()));
        let lock = Lock::exclusive(&path, || {})?;
        fs_err::write(&path, wording::list(&names, "\n"))?;
        Ok(Self { path, names, submitting: Mutex::default(), _lock: lock })
    }

    pub fn unless_stopping<T>(&self, submit: impl FnOnce() -> Result<T>) -> Result<T> {
        let _submitting = self.submitting.lock().expect("no holder panics");
        if process::is_stopping() { Err(Error::interrupted()) } else { submit() }
    }

    /// Cancels the jobs, each given by name and id, that no other run waits for. Returns how many those were.
    pub fn cancel<'a>(&self, jobs: impl IntoIterator<Item = (&'a str, u64)>) -> Result<usize> {
        let mut wanted = BTreeSet::new();
        for other in fs_err::read_dir(atomic::parent(&self.path))? {
            let path = other?.path();
            // A claim whose lock is free was left by a run that died.
            if path != self.path && Lock::if_free(&path)?.is_none() {
                wanted.extend(fs_err::read_to_string(path).unwrap_or_default().lines().map(String::from));
            }
        }
        let ids: Vec<u64> = jobs.into_iter().filter(|(name, _)| !wanted.contains(*name)).map(|(_, id)| id).collect();
        commands::cancel(&ids).map(|()| ids.len())
    }

    /// Cancels the jobs on Ctrl-C, and leaves them running on any other signal. Returns a message for the user.
    pub fn on_signal(&self, is_ctrl_c: bool) -> String {
        if !is_ctrl_c {
            return "the Slurm jobs go on, and the same command picks them up".into();
        }
        let _submitting = self.submitting.lock().expect("no holder panics");
        let cancelled = commands::queue().and_then(|queue| {
            let ours = queue.iter().filter(|job| !job.has_ended() && self.names.contains(&job.name));
            self.cancel(ours.map(|job| (job.name.as_str(), job.id)))
        });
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
