//! Runs one task: source, build, and the staged tree into the cache.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::attempt::Attempt;
use super::ccache::{Ccache, Launcher, LauncherInputs};
use super::install::{CachedInstall, SourceStamps};
use super::script::{BuildScript, Phase};
use super::work_folder::WorkFolder;
use super::worker::Worker;
use super::{relocate, static_libraries};
use crate::build::cache::record::{BuildInfo, Lookup, StagedTree};
use crate::build::cache::{TaskState, record, save_last_inputs};
use crate::build::debug::DebugSplitter;
use crate::build::downloads::Downloads;
use crate::build::hard_links;
use crate::build::log::Log;
use crate::build::precompress::Precompressor;
use crate::build::root::{Sandbox, libraries, toolchain};
use crate::build::scan::scan_once;
use crate::build::source::{Fetcher, UnmetRequirements, fetch_python_packages, fetch_source};
use crate::build::write_tree::{remove_unlisted, write_files};
use crate::model::{Digest, Error, FileList, Progress, Result, Step};
use crate::plan::Task;
use crate::sys::atomic;
use crate::workspace::System;

/// A task whose needs are built and whose root is made.
pub struct ReadyTask<'a> {
    pub task: &'a Task,
    pub state: &'a TaskState,
    pub root: &'a Path,
    pub compiler: Option<&'a Path>,
    pub needs: Vec<StagedTree>,
    pub jobs: usize,
}

/// The settings that are the same for every task.
#[derive(Clone, Copy)]
pub struct TaskRunner<'a> {
    pub prefix: &'a str,
    pub downloads: Downloads<'a>,
    pub progress: &'a dyn Progress,
    pub precompressor: Option<Precompressor<'a>>,
    pub ccache: Option<&'a Ccache>,
    pub worker: Option<Worker<'a>>,
}

impl TaskRunner<'_> {
    /// `reused` passes a work folder from one target of a recipe to the next.
    pub fn run(&self, ready: &ReadyTask<'_>, reused: &mut Option<WorkFolder>) -> Result<StagedTree> {
        let (task, cache) = (ready.task, self.downloads.cache);
        let waiting = || self.progress.note(&format!("waiting for another build of {}", task.id));
        let lock = || cache.lock(&format!("build-{}", ready.state.key), waiting);
        let _lock = self.worker.is_none().then(lock).transpose()?;
        if let Lookup::Found(tree) = record::look_up(cache, ready.state.key)? {
            return Ok(tree);
        }
        let log = Log::create(cache, &task.id)?;
        let result = log.shown_during(&task.id, self.progress, || self.run_logged(ready, reused, &log));
        log.end(ready.state.key, result.as_ref().err());
        result
    }

    /// A work folder with all that the build starts from, and nothing run in it.
    pub fn fresh_folder(&self, ready: &ReadyTask<'_>) -> Result<WorkFolder> {
        let (task, cache) = (ready.task, self.downloads.cache);
        WorkFolder::discard_all(cache, &task.id)?;
        let mut work = WorkFolder::claim(cache, task, None, Sandbox(ready.root).is_host(), self.progress)?;
        // The log of the last build stays as it is.
        let log = Log::create(cache, &format!("{}.source", task.id))?;
        let source = log.shown_during(&task.id, self.progress, || self.fetch(ready, &mut work, &log))?;
        self.lay_out(ready, &mut work, &source)?;
        Attempt { id: task.id.clone(), key: ready.state.key, is_fresh: true }.write(&work.path)?;
        Ok(work)
    }

    fn fetch(&self, ready: &ReadyTask<'_>, work: &mut WorkFolder, log: &Log) -> Result<PathBuf> {
        let fetcher = Fetcher { downloads: self.downloads, log };
        fetch_python_packages(&ready.task.build.python, self.downloads, &work.path)?;
        let source = fetch_source(ready.task, ready.state.local_files.as_deref(), fetcher, &work.path.join("src"))?;
        if ready.state.install.is_some() {
            work.fetched = SourceStamps::take(&work.path)?;
        }
        Ok(source)
    }

    fn cached_install<'s>(&'s self, ready: &ReadyTask<'s>) -> Option<CachedInstall<'s>> {
        let inputs = ready.state.install.as_ref()?;
        Some(CachedInstall::new(self.downloads.cache, ready.task, self.prefix, inputs, &ready.needs))
    }

    fn run_logged(&self, ready: &ReadyTask<'_>, reused: &mut Option<WorkFolder>, log: &Log) -> Result<StagedTree> {
        let (task, inputs, cache) = (ready.task, &ready.state.inputs, self.downloads.cache);
        let source_id = Digest::of_value(&(
            &inputs.source,
            &inputs.patches,
            task.build.source.subdir.as_ref().map(|(name, _)| name),
        ));
        let install = self.cached_install(ready).filter(|_| !ready.state.is_forced());
        let installed = install.map(|install| install.find()).transpose()?.flatten();
        if let Some(other) = reused.take_if(|work| installed.is_some() || !work.is_reusable_for(source_id)) {
            other.remove()?;
        }
        let attempt = Attempt { id: task.id.clone(), key: ready.state.key, is_fresh: false };
        if self.worker.is_none() {
            WorkFolder::discard_all(cache, &task.id)?;
        }
        let on_host = task.build.system != System::Prebuilt && Sandbox(ready.root).is_host();
        let claim = || WorkFolder::claim(cache, task, self.worker, on_host, self.progress);
        let mut work = reused.take().map_or_else(claim, Ok)?;
        log.write_line(&format!("working in {}", work.path.display()))?;
        // A worker's folder has no lock, so it is marked only after a failure. Else another run could remove it.
        if self.worker.is_none() {
            attempt.write(&work.path)?;
        }
        let (tree, source) = self.build_in(ready, &mut work, installed.as_ref(), log).map_err(|error| {
            // A source that did not arrive leaves nothing to look at.
            if work.path.join("src").is_dir() && attempt.write(&work.path).is_ok() {
                return error.about(task.subject(Step::Build));
            }
            let _ = Attempt::clear(&work.path);
            error
        })?;
        if task.build.reuses_folder && installed.is_none() {
            Attempt::clear(&work.path)?;
            work.source = Some((source_id, source));
            *reused = Some(work);
        } else {
            work.remove()?;
        }
        Ok(tree)
    }

    /// Also returns the folder of the source that it was built in. `installed` is the cached install, if any.
    fn build_in(
        &self,
        ready: &ReadyTask<'_>,
        work: &mut WorkFolder,
        installed: Option<&StagedTree>,
        log: &Log,
    ) -> Result<(StagedTree, PathBuf)> {
        let (task, inputs, cache, started) = (ready.task, &ready.state.inputs, self.downloads.cache, Instant::now());
        let mut source = match work.source.take() {
            Some((_, source)) => source,
            None => self.fetch(ready, work, log)?,
        };

        let mut info = BuildInfo { task: task.id.clone(), inputs: inputs.clone(), ..BuildInfo::default() };
        let files = if task.build.system == System::Prebuilt {
            self.scan_result(task, &source)?
        } else {
            let sandbox = Sandbox(ready.root);
            info.build_folder = Some(sandbox.work_path(&work.path).display().to_string());
            info.install_folder = installed.and_then(|tree| tree.info.build_folder.clone());
            if let Some(file) = self.compile(ready, work, &source, installed, log)? {
                self.progress.warn(&format!(
                    "{} wrote the path of ccache's launcher into {}, so it is built again without ccache\n\
                     `ccache = false` under [build] spares the first try",
                    task.id,
                    file.display()
                ));
                work.clear()?;
                source = self.fetch(ready, work, log)?;
                Self { ccache: None, ..*self }.compile(ready, work, &source, installed, log)?;
            }
            let splitter = DebugSplitter { task, sandbox, work: &work.path, prefix: self.prefix, log };
            info.debug = splitter.split()?;
            let files = self.installed_files(task, &work.path.join("stage"))?;
            if !sandbox.is_host() {
                info.libraries = libraries::find(ready.root, &libraries::needed_by(&files));
                info.root_family = Some(libraries::family(ready.root));
                info.root_packages = libraries::packages(ready.root);
            }
            splitter.add_files(files)?
        };
        info.seconds = started.elapsed().as_secs_f64();
        // If another attempt finished first, keep its result: other builds may already have used it.
        let tree = match record::look_up(cache, ready.state.key)? {
            Lookup::Found(tree) => tree,
            Lookup::Absent | Lookup::Damaged => record::store(cache, &files, info)?,
        };
        save_last_inputs(cache, task, inputs)?;
        Ok((tree, source))
    }

    /// `work` is the work folder as the build sees it.
    pub fn script<'s>(&'s self, ready: &'s ReadyTask<'_>, work: &'s str) -> BuildScript<'s> {
        let ReadyTask { task, root, compiler, jobs, .. } = *ready;
        BuildScript { task, sandbox: Sandbox(root), work, prefix: self.prefix, jobs, compiler }
    }

    /// Fills a work folder that has its source.
    fn lay_out(&self, ready: &ReadyTask<'_>, work: &mut WorkFolder, source: &Path) -> Result<()> {
        let (task, sandbox, cache) = (ready.task, Sandbox(ready.root), self.downloads.cache);
        let needs = FileList::new(ready.needs.iter().flat_map(|tree| tree.files.iter().cloned()))
            .map_err(|error| error.within("among the builds that it needs").at(&task.build.span))?;
        let seen = sandbox.work_path(&work.path);
        let needs_folder = format!("{}/needs", seen.display());
        let needs = relocate::into_folder(&needs, self.prefix, &needs_folder, cache)?;
        remove_unlisted(&work.needs, &work.path.join("needs"))?;
        write_files(&needs, &work.needs, &work.path.join("needs"), None, cache)?;
        work.needs = needs;
        for folder in ["stage", "home", "tmp"].map(|name| work.path.join(name)) {
            atomic::remove_tree(&folder)?;
            fs_err::create_dir(folder)?;
        }
        fs_err::create_dir_all(work.path.join(format!("stage{}", self.prefix)))?;

        let source = seen.join(source.strip_prefix(&work.path).unwrap_or(source));
        let phases = if ready.state.install.is_some() { &[Phase::Install, Phase::Run][..] } else { &[] };
        for &phase in [Phase::All].iter().chain(phases) {
            let path = work.path.join(phase.file());
            atomic::remove_tree(&path)?;
            fs_err::write(path, self.script(ready, &seen.to_string_lossy()).render(&source, phase)?)?;
        }
        Ok(())
    }

    /// Stops at an installed file that names ccache's launcher, and returns that.
    fn compile(
        &self,
        ready: &ReadyTask<'_>,
        work: &mut WorkFolder,
        source: &Path,
        installed: Option<&StagedTree>,
        log: &Log,
    ) -> Result<Option<PathBuf>> {
        self.lay_out(ready, work, source)?;
        let (task, sandbox) = (ready.task, Sandbox(ready.root));
        let seen = sandbox.work_path(&work.path);
        let (seen_text, needs_folder) = (seen.to_string_lossy(), format!("{}/needs", seen.display()));
        let script = self.script(ready, &seen_text);
        let (state, needs, cache) = (ready.state, &ready.needs[..], self.downloads.cache);
        let inputs = LauncherInputs { task, state, needs, sandbox, work: &work.path, cache };
        let ccache = self.ccache.filter(|_| task.build.uses_ccache);
        let launcher =
            ccache.map_or(Ok(None), |ccache| Launcher::new(ccache, inputs, &script.environment(), self.progress))?;
        let run = |phase| self.run_phase(&script, phase, &work.path, launcher.as_ref(), log);
        let ran = self.run_phases(ready, work, installed, log, &run);
        launcher.iter().try_for_each(|launcher| launcher.finish(log))?;
        if let Some(file) = ran? {
            return Ok(Some(file));
        }
        // The staged files are about to be rewritten and moved, which must not happen through a link.
        let destdir = work.path.join("stage");
        if !destdir.canonicalize().is_ok_and(|real| real == destdir && real.is_dir()) {
            return Err(Error::job(format!("{} removed $DESTDIR, or put a link in its place", task.id))
                .at(&task.build.span)
                .help("copy the files into \"$DESTDIR$PREFIX\""));
        }
        let runpath = format!("-Wl,@{}/runpath", script.work);
        hard_links::keep_during(&destdir, || {
            static_libraries::clear_stamps(&destdir)?;
            if let Some(flags) = script.debug_flags() {
                relocate::in_installed(&destdir, &flags.texts().map(|text| (text, "")))?;
            }
            relocate::in_installed(
                &destdir,
                &[(&script.prefix_map(), ""), (&runpath, ""), (&needs_folder, self.prefix)],
            )
        })
        .map(|()| None)
    }

    /// Stops once `run` returns a file.
    fn run_phases(
        &self,
        ready: &ReadyTask<'_>,
        work: &WorkFolder,
        installed: Option<&StagedTree>,
        log: &Log,
        run: &dyn Fn(Phase) -> Result<Option<PathBuf>>,
    ) -> Result<Option<PathBuf>> {
        let seen = Sandbox(ready.root).work_path(&work.path);
        match (self.cached_install(ready), installed) {
            (None, _) => return run(Phase::All),
            (Some(install), None) => match run(Phase::Install)? {
                None => install.store(&work.path, &seen.to_string_lossy(), &work.fetched, log)?,
                found => return Ok(found),
            },
            (Some(install), Some(tree)) => {
                log.write_line(
                    "the install is cached, so there is no build folder; a `run` that uses $build gets one",
                )?;
                install.restore(tree, &work.path, &seen.to_string_lossy())?;
            }
        }
        if ready.task.build.run.is_some() { run(Phase::Run) } else { Ok(None) }
    }

    /// Returns an installed file that names the launcher.
    fn run_phase(
        &self,
        script: &BuildScript<'_>,
        phase: Phase,
        work: &Path,
        launcher: Option<&Launcher<'_>>,
        log: &Log,
    ) -> Result<Option<PathBuf>> {
        let (task, mut environment) = (script.task, script.environment());
        launcher.iter().for_each(|launcher| launcher.add_to_environment(&mut environment));
        let mounts = launcher.map(Launcher::mounts).unwrap_or_default();
        let mut command = script.sandbox.command_in_work_folder(Path::new("/bin/sh"), work, &environment, mounts)?;
        let result =
            log.run(command.arg("-e").arg(Path::new(script.work).join(phase.file())), &format!("building {}", task.id));
        match (result, UnmetRequirements::read(task, work), task.target) {
            (Ok(()), unmet, _) => {
                unmet.iter().for_each(|unmet| self.progress.warn(&unmet.warning(task)));
                launcher.map_or(Ok(None), Launcher::file_that_names_it)
            }
            (Err(_), Some(unmet), _) if unmet.is_fatal => Err(unmet.error(task, self.downloads)),
            (Err(error), _, Some(target))
                if toolchain::rejects_target(&String::from_utf8_lossy(&log.tail()), target) =>
            {
                Err(toolchain::too_old(task, "the compiler", target).quote(error.quote.clone().unwrap_or_default()))
            }
            (Err(error), ..) => Err(error),
        }
    }

    /// Lists `$DESTDIR$PREFIX`. Fails if it is empty, or if the build installed a file outside it.
    fn installed_files(&self, task: &Task, destdir: &Path) -> Result<FileList> {
        let prefix = destdir.join(self.prefix.trim_start_matches('/'));
        let help = format!("install into \"$DESTDIR$PREFIX\"; the prefix is {}", self.prefix);
        let refuse = |message: String| Error::job(message).at(&task.build.span).help(&help);
        for entry in walkdir::WalkDir::new(destdir)
            .into_iter()
            .filter_entry(|entry| entry.path() != prefix || !entry.file_type().is_dir())
        {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                let path = entry.path().strip_prefix(destdir).unwrap_or(entry.path());
                let error = refuse(format!("{} installed /{}, which is outside the prefix", task.id, path.display()));
                return Err(
                    error.help(format!("{help}\n[package.system] can then put a file of the prefix at that path"))
                );
            }
        }
        let files = self.scan_result(task, &prefix)?;
        if files.is_empty() { Err(refuse(format!("{} installed nothing", task.id))) } else { Ok(files) }
    }

    fn scan_result(&self, task: &Task, folder: &Path) -> Result<FileList> {
        scan_once(folder, self.precompressor.map(|all| all.for_running(task)).as_deref())
    }
}
