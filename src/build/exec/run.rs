//! Runs one task: source, build, and the staged tree into the cache.

use std::path::Path;
use std::time::Instant;

use super::work::{Setting, Work};
use super::{relocate, static_libraries};
use crate::build::cache::record::{BuildInfo, Lookup, StagedTree};
use crate::build::cache::{TaskState, record};
use crate::build::log::Log;
use crate::build::sandbox::Sandbox;
use crate::build::scan::Scan;
use crate::build::{Builder, libraries, scan, toolchain};
use crate::model::{Digest, Error, FileList, Result};
use crate::plan::Task;
use crate::store::cache::StatCache;
use crate::sys::atomic;
use crate::workspace::System;

/// A task whose turn has come.
pub struct Turn<'a> {
    pub task: &'a Task,
    pub state: &'a TaskState,
    pub root: &'a Path,
    pub compiler: Option<&'a Path>,
    pub needs: Vec<StagedTree>,
    pub jobs: usize,
}

impl Builder<'_> {
    /// `reused` holds the folder that the recipe's last target was built in, and then this one's.
    pub(super) fn run_task(&self, turn: &Turn<'_>, reused: &mut Option<Work>) -> Result<StagedTree> {
        let (task, inputs) = (turn.task, &turn.state.inputs);
        let waiting = || self.progress.note(&format!("waiting for another build of {}", task.id));
        let lock = || self.cache.lock(&format!("build-{}", turn.state.key), waiting);
        let _lock = self.worker.is_none().then(lock).transpose()?;
        if let Lookup::Found(stage) = record::look_up(self.cache, turn.state.key)? {
            return Ok(stage);
        }
        let (started, log) = (Instant::now(), Log::create(self.cache, &task.id)?);

        let source_id = Digest::of_value(&(
            &inputs.source,
            &inputs.patches,
            task.build.source.subdir.as_ref().map(|(name, _)| name),
        ));
        if let Some(other) = reused.take_if(|work| !work.is_reusable_for(source_id)) {
            other.remove()?;
        }
        let on_host = task.build.system != System::Prebuilt && Sandbox(turn.root).is_host();
        let claim = || Work::claim(self.cache, task, self.worker, on_host, self.progress);
        let mut work = reused.take().map_or_else(claim, Ok)?;
        log.say(&format!("working in {}", work.path.display()))?;
        let source = match work.source.take() {
            Some((_, source)) => source,
            None => self.fetch_source(task, turn.state.tree.as_deref(), &work.path.join("src"), &log)?,
        };

        let mut about = BuildInfo { task: task.id.clone(), inputs: inputs.clone(), ..BuildInfo::default() };
        let files = if task.build.system == System::Prebuilt {
            self.scan_stage(task, &source)?
        } else {
            let sandbox = Sandbox(turn.root);
            about.build_folder = Some(sandbox.sees(&work.path).display().to_string());
            self.compile(turn, &mut work, &source, &log)?;
            let files = self.installed_files(task, &work.path.join("stage"))?;
            if !sandbox.is_host() {
                about.libraries = libraries::find(turn.root, &libraries::needed_by(&files));
                about.root_family = Some(libraries::family(turn.root));
                about.root_packages = libraries::packages(turn.root);
            }
            files
        };
        about.seconds = started.elapsed().as_secs_f64();
        // If another attempt came first, other builds may already rest on its result.
        let stage = match record::look_up(self.cache, turn.state.key)? {
            Lookup::Found(stage) => stage,
            Lookup::Absent | Lookup::Damaged => record::store(self.cache, &files, about)?,
        };
        self.remember_inputs(task, inputs)?;
        if task.build.reuses_folder {
            work.source = Some((source_id, source));
            *reused = Some(work);
        } else {
            work.remove()?;
        }
        Ok(stage)
    }

    fn compile(&self, turn: &Turn<'_>, work: &mut Work, source: &Path, log: &Log) -> Result<()> {
        let (task, sandbox) = (turn.task, Sandbox(turn.root));
        let needs = FileList::new(turn.needs.iter().flat_map(|stage| stage.files.iter().cloned()))
            .map_err(|error| error.within("among the builds that it needs").at(&task.build.span))?;
        let seen = sandbox.sees(&work.path);
        let needs_folder = format!("{}/needs", seen.display());
        let needs = relocate::into_folder(&needs, self.prefix, &needs_folder, self.cache)?;
        scan::remove_strays(&work.needs, &work.path.join("needs"))?;
        scan::lay_out(&needs, &work.needs, &work.path.join("needs"), None, self.cache)?;
        work.needs = needs;
        for folder in ["stage", "home", "tmp"].map(|name| work.path.join(name)) {
            atomic::remove_tree(&folder)?;
            fs_err::create_dir(folder)?;
        }
        fs_err::create_dir_all(work.path.join(format!("stage{}", self.prefix)))?;

        let setting = Setting {
            task,
            sandbox,
            work: &seen.to_string_lossy(),
            prefix: self.prefix,
            jobs: turn.jobs,
            compiler: turn.compiler,
        };
        atomic::remove_tree(&work.path.join("build.sh"))?;
        fs_err::write(
            work.path.join("build.sh"),
            setting.script(&seen.join(source.strip_prefix(&work.path).unwrap_or(source)))?,
        )?;
        let mut command = sandbox.command(Path::new("/bin/sh"), &work.path, &setting.environment())?;
        log.run(command.arg("-e").arg(seen.join("build.sh")), &format!("building {}", task.id)).map_err(|error| {
            match task.target {
                Some(target) if toolchain::rejects_target(&String::from_utf8_lossy(&log.end()), target) => {
                    toolchain::too_old(task, "the compiler", target).quote(error.quote.clone().unwrap_or_default())
                }
                _ => error,
            }
        })?;
        // What is staged is rewritten and then moved into the cache.
        let stage = work.path.join("stage");
        if !stage.canonicalize().is_ok_and(|real| real == stage && real.is_dir()) {
            return Err(Error::job(format!("{} removed $DESTDIR, or put a link in its place", task.id))
                .at(&task.build.span)
                .help("copy the files into \"$DESTDIR$PREFIX\""));
        }
        static_libraries::clear_stamps(&stage)?;
        relocate::in_installed(&stage, &[(&setting.prefix_map(), ""), (&needs_folder, self.prefix)])
    }

    /// What a build put into `$DESTDIR$PREFIX`, which must be something, and all that it installed.
    fn installed_files(&self, task: &Task, stage: &Path) -> Result<FileList> {
        let prefix = stage.join(self.prefix.trim_start_matches('/'));
        let refuse = |message: String| {
            Error::job(message)
                .at(&task.build.span)
                .help(format!("install into \"$DESTDIR$PREFIX\"; the prefix is {}", self.prefix))
        };
        for entry in walkdir::WalkDir::new(stage)
            .into_iter()
            .filter_entry(|entry| entry.path() != prefix || !entry.file_type().is_dir())
        {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                let path = entry.path().strip_prefix(stage).unwrap_or(entry.path());
                return Err(refuse(format!("{} installed /{}, which is outside the prefix", task.id, path.display())));
            }
        }
        let files = self.scan_stage(task, &prefix)?;
        if files.is_empty() { Err(refuse(format!("{} installed nothing", task.id))) } else { Ok(files) }
    }

    fn scan_stage(&self, task: &Task, folder: &Path) -> Result<FileList> {
        let will_be_packed = |path: &str| self.will_be_packed(task, path);
        let compress = self.packing.as_ref().map(|(chunks, _)| (*chunks, &will_be_packed as _));
        Scan { stat_cache: &StatCache::disabled(), skip: &|_| false, compress }.tree(folder)
    }
}
