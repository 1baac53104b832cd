//! Downloads what the jobs will need, since compute nodes seldom reach the internet.

use std::collections::BTreeSet;

use crate::build::cache::record::BuildRecord;
use crate::build::cache::{Inputs, TaskState, download_record};
use crate::build::log::Log;
use crate::build::root::Roots;
use crate::build::source::{Fetcher, fetch_python_packages, fetch_source, source_provider};
use crate::model::Result;
use crate::plan::Task;
use crate::sys::atomic;
use crate::workspace::System;

/// Makes the tasks' roots and fetches their sources into the cache, so that they can run with `--offline`.
pub fn prefetch<'a>(roots: Roots<'_>, tasks: impl Iterator<Item = (&'a Task, &'a TaskState)>) -> Result<()> {
    let mut fetched = BTreeSet::new();
    for (task, state) in tasks {
        if task.build.system != System::Prebuilt {
            roots.ready(&task.root)?;
        }
        if source_provider(task).needs_network() && fetched.insert(&state.inputs.source) {
            let (folder, log) = (roots.cache.temporary_folder()?, Log::create(roots.cache, &task.id)?);
            fetch_source(task, None, Fetcher { downloads: roots.downloads(), log: &log }, &folder.path().join("src"))?;
            atomic::remove_tree(folder.path())?;
        }
        let folder = roots.cache.temporary_folder()?;
        fetch_python_packages(&task.build.python, roots.downloads(), folder.path())?;
        // The nodes do not read the bucket.
        let install = state.install.as_ref().map(Inputs::key);
        if let Some(key) = install.filter(|&key| !state.is_forced() && !BuildRecord::path(roots.cache, key).exists()) {
            download_record(roots.cache, key, |_| true)?;
        }
    }
    Ok(())
}
