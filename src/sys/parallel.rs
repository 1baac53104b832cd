//! Threads for computing and for waiting on servers.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::model::{Error, Result};

/// Runs `work` on several items at once whatever `--jobs` is, since transfers mostly wait. Results keep their order.
pub fn map_concurrently<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    map_with_threads(8, items, work)
}

/// Runs `work` on at most `at_once` items at a time. Results keep their order.
pub fn map_with_threads<I: Sync, T: Send>(at_once: usize, items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let claimed =
        || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|index| *index < items.len());
    let worker = || claimed().map(|index| (index, work(&items[index]))).collect::<Vec<_>>();
    let mut done: Vec<(usize, T)> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..at_once.min(items.len())).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no worker panics")).collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Like `map_with_threads`, but starts no item after one has failed.
pub fn try_with_threads<I: Sync, T: Send>(
    at_once: usize,
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let has_failed = AtomicBool::new(false);
    let unless_failed = |item: &I| {
        let work = || work(item).inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
        (!has_failed.load(Ordering::Relaxed)).then(work)
    };
    map_with_threads(at_once, items, unless_failed).into_iter().flatten().collect()
}

/// Sizes the pool that all of rayon's parallel iterators use.
pub fn set_compute_threads(count: usize) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(count).build_global().map_err(|error| Error::from_cause(&error))
}

/// glibc keeps up to 64 MiB that a thread has freed for that thread. This gives it back to the kernel, now and from
/// now on, which costs page faults.
pub fn release_freed_memory() {
    #[cfg(target_env = "gnu")]
    {
        const M_TRIM_THRESHOLD: i32 = -1;
        const M_MMAP_THRESHOLD: i32 = -3;
        unsafe extern "C" {
            safe fn mallopt(parameter: i32, value: i32) -> i32;
            safe fn malloc_trim(pad: usize) -> i32;
        }
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
        mallopt(M_TRIM_THRESHOLD, 2 << 20);
        malloc_trim(0);
    }
}
