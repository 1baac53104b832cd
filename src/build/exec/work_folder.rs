//! The folder that a task is built in.

use std::path::{Path, PathBuf};

use super::attempt::Attempt;
use super::install::SourceStamps;
use super::worker::Worker;
use crate::build::cache::temp_work_folder;
use crate::build::cache::temp_work_folder::TempWorkFolder;
use crate::model::{Digest, Error, FileList, Progress, Result};
use crate::plan::Task;
use crate::store::cache::{Cache, cache_layout};
use crate::sys::{Lock, atomic};

/// How many folders of one recipe and root stay for their targets' failures. A build folder can be huge.
const MOST_KEPT: u32 = 4;

/// Holds `src`, `build`, `needs`, `stage`, `home` and `tmp`.
/// Only `remove` deletes it, so a failed build can be inspected.
pub struct WorkFolder {
    pub path: PathBuf,
    /// The id of the last build's source, and the folder in `src` that it ran in.
    pub source: Option<(Digest, PathBuf)>,
    /// The source before any build ran in it, if the install is cached.
    pub fetched: SourceStamps,
    /// What is in `needs`.
    pub needs: FileList,
    temporary: Option<TempWorkFolder>,
    _lock: Option<Lock>,
}

/// Locks an entry of `work`, unless a build or a shell is using it, or it is not ours to remove.
fn lock_if_free(cache: &Cache, path: &Path) -> Result<Option<Lock>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_ours = || {
        path.symlink_metadata().is_err() || temp_work_folder::linked_folder(path).is_some() || cache.owns("work", path)
    };
    Ok(Lock::if_free(&cache.path(format!("locks/work-{name}")))?.filter(|_| is_ours()))
}

/// Locks a name in `work` that no running build has, and removes what an earlier build left there.
fn first_free_name(cache: &Cache, stem: &str, id: &str) -> Result<(String, Lock)> {
    let mut number = 0;
    loop {
        number += 1;
        let name = format!("{stem}.{number}");
        let path = cache.path("work").join(&name);
        if let Some(lock) = lock_if_free(cache, &path)?
            && (number > MOST_KEPT || Attempt::read(&path).is_none_or(|attempt| attempt.id == id))
        {
            atomic::remove_tree(&path)?;
            return Ok((name, lock));
        }
    }
}

/// The temporary folder to build in, or `None` if none is better than `wanted`.
fn temporary_base(wanted: &Path, is_users_choice: bool) -> Result<Option<PathBuf>> {
    let is_safe_path = temp_work_folder::is_safe_path(wanted);
    if is_safe_path && (is_users_choice || temp_work_folder::project_file_above(wanted).is_none()) {
        return Ok(None);
    }
    let bases = temp_work_folder::bases();
    match bases.iter().find(|base| temp_work_folder::project_file_above(base).is_none()) {
        None if is_safe_path => Ok(None),
        clear => clear.or(bases.first()).cloned().map(Some).ok_or_else(|| {
            Error::job(format!(
                "{} has characters that break builds, and no temporary folder will do",
                wanted.display()
            ))
            .help("set TMPDIR to a folder that you may write and run programs in, with a path of letters and digits")
        }),
    }
}

impl WorkFolder {
    /// An empty folder that no other build is using. Outside a worker, it is the first free one of its
    /// recipe and root. `on_host` says that a script will run in it with no sandbox.
    pub fn claim(
        cache: &Cache,
        task: &Task,
        worker: Option<Worker<'_>>,
        on_host: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::claim_named(cache, &format!("{}.{}", task.recipe, task.root.name), &task.id, worker, on_host, progress)
    }

    /// Like `claim`, for the task or test `id`, with a name that starts with `stem`.
    pub fn claim_named(
        cache: &Cache,
        stem: &str,
        id: &str,
        worker: Option<Worker<'_>>,
        on_host: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (name, lock) = match worker {
            Some(_) => (format!("{stem}.{:016x}", rand::random::<u64>()), None),
            None => first_free_name(cache, stem, id).map(|(name, lock)| (name, Some(lock)))?,
        };
        let scratch = worker.and_then(|worker| worker.scratch);
        let parent = scratch.map_or_else(|| cache.path("work"), Path::to_owned);
        fs_err::create_dir_all(&parent)?;
        let parent = fs_err::canonicalize(parent)?;
        let base = if on_host { temporary_base(&parent, scratch.is_some())? } else { None };
        if let Some(found) = temp_work_folder::project_file_above(base.as_ref().unwrap_or(&parent)).filter(|_| on_host)
        {
            let flag = if scratch.is_some() { "`--scratch`" } else { "TMPDIR" };
            progress.warn(&format!(
                "the build of {id} may read {}; set {flag} to a folder that has no project above it",
                found.display()
            ));
        }
        let link = scratch.map_or_else(|| cache.path("work"), |_| parent.clone()).join(&name);
        let temporary = base.map(|base| TempWorkFolder::make(&base, &link)).transpose()?;
        let path = match &temporary {
            Some(temporary) => temporary.work.clone(),
            None => fs_err::create_dir(parent.join(&name)).map(|()| parent.join(&name))?,
        };
        Ok(Self::at(path, temporary, lock))
    }

    fn at(path: PathBuf, temporary: Option<TempWorkFolder>, lock: Option<Lock>) -> Self {
        Self {
            path,
            source: None,
            fetched: SourceStamps::default(),
            needs: FileList::default(),
            temporary,
            _lock: lock,
        }
    }

    /// The newest folder that a task or test left and that nothing else is using, and whether it failed there.
    /// `key` is the one that it has now. A folder that was only made for a shell is of no use once that has changed.
    pub fn reopen(cache: &Cache, id: &str, key: Digest, progress: &dyn Progress) -> Result<Option<(Self, bool)>> {
        let usable = |(_, attempt): &(PathBuf, Attempt)| attempt.key == key || !attempt.is_fresh;
        for (entry, attempt) in Attempt::all_of(cache, id).into_iter().filter(usable) {
            let Some(lock) = lock_if_free(cache, &entry)? else { continue };
            if attempt.key != key {
                progress.note("its inputs have changed since it failed; `--fresh` opens a folder with those of now");
            }
            return Ok(Some((Self::at(fs_err::canonicalize(entry)?, None, Some(lock)), !attempt.is_fresh)));
        }
        Ok(None)
    }

    /// Removes the folders that a task or test left, unless they are in use.
    pub fn discard_all(cache: &Cache, id: &str) -> Result<()> {
        for (entry, _) in Attempt::all_of(cache, id) {
            if let Some(_lock) = lock_if_free(cache, &entry)? {
                let linked = temp_work_folder::linked_folder(&entry);
                atomic::remove_tree(&entry)?;
                linked.iter().for_each(|folder| temp_work_folder::remove_abandoned(atomic::parent(folder)));
            }
        }
        Ok(())
    }

    /// Whether the next target can reuse the folder: it has the same source, and no link leads out of `src` or `build`.
    pub fn is_reusable_for(&self, source_id: Digest) -> bool {
        let is_inside = |source: &Path| source.canonicalize().is_ok_and(|real| real.starts_with(self.path.join("src")));
        self.source.as_ref().is_some_and(|(id, source)| *id == source_id && is_inside(source))
            && !self.path.join("build").is_symlink()
    }

    /// Removes all that a build has left in it.
    pub fn clear(&mut self) -> Result<()> {
        (self.source, self.needs) = (None, FileList::default());
        for entry in fs_err::read_dir(&self.path)? {
            let path = entry?.path();
            if !path.ends_with(cache_layout::ATTEMPT) {
                atomic::remove_tree(&path)?;
            }
        }
        Ok(())
    }

    pub fn remove(self) -> Result<()> {
        self.temporary.map_or_else(|| atomic::remove_tree(&self.path), TempWorkFolder::remove)
    }
}
