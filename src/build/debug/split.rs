//! Moves the debug information out of the host programs and libraries that a build installed.
//!
//! The root's own objcopy does that, so the result is as reproducible as the build. It writes to a copy, which replaces
//! the file only if nothing else differs. Code objects, static libraries and kpack archives never get to it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::os::unix::MetadataExt;

use super::outcome::{DebugOutcome, DebugOutcomes, STORED_FOLDER};
use super::sources::{SourceFolder, copy_sources};
use crate::build::log::Log;
use crate::build::root::{Sandbox, toolchain};
use crate::build::scan::scan_once;
use crate::inspect::{LinkedFile, source_paths};
use crate::model::{Error, FileList, Result};
use crate::plan::Task;
use crate::sys::atomic;

/// The folder of the work folder that holds `STORED_FOLDER`.
const OUTPUT: &str = "debug";
const STRIPPED: &str = "tmp/stripped";

pub struct DebugSplitter<'a> {
    pub task: &'a Task,
    pub sandbox: Sandbox<'a>,
    pub work: &'a Path,
    pub prefix: &'a str,
    pub log: &'a Log,
}

impl DebugSplitter<'_> {
    /// Rewrites the files in `stage`, and leaves their debug files and sources for `add_files`.
    pub fn split(&self) -> Result<DebugOutcomes> {
        let mut outcomes = DebugOutcomes::new();
        if !self.task.build.splits_debug() {
            return Ok(outcomes);
        }
        // The build may have left links in their places.
        for folder in [OUTPUT, "tmp"].map(|name| self.work.join(name)) {
            atomic::remove_tree(&folder)?;
            fs_err::create_dir(folder)?;
        }
        for (number, names) in self.installed_files()?.iter().enumerate() {
            if let Some(outcome) = self.split_file(number, names)? {
                outcomes.extend(names.iter().map(|name| (name.to_string_lossy().into_owned(), outcome.clone())));
            }
        }
        Ok(outcomes)
    }

    /// The build's files, and below `STORED_FOLDER` what `split` has left.
    pub fn add_files(&self, files: FileList) -> Result<FileList> {
        if !self.task.build.splits_debug() {
            return Ok(files);
        } else if files.get(STORED_FOLDER).is_some() {
            return Err(Error::job(format!("{} installed `{STORED_FOLDER}`, a name that rockpkg uses", self.task.id))
                .at(&self.task.build.span)
                .help("install it under another name"));
        }
        FileList::new(files.iter().chain(scan_once(&self.work.join(OUTPUT), None)?.iter()).cloned())
    }

    /// Relative to the work folder.
    fn staged(&self, name: &Path) -> PathBuf {
        Path::new("stage").join(self.prefix.trim_start_matches('/')).join(name)
    }

    /// The names of each regular file, relative to the prefix. Walking from the top of the stage follows no link.
    fn installed_files(&self) -> Result<Vec<Vec<PathBuf>>> {
        let (prefix, mut by_inode) = (self.work.join(self.staged(Path::new(""))), BTreeMap::<_, Vec<PathBuf>>::new());
        for entry in walkdir::WalkDir::new(self.work.join("stage")).sort_by_file_name() {
            let entry = entry?;
            if let (true, Ok(name)) = (entry.file_type().is_file(), entry.path().strip_prefix(&prefix)) {
                let metadata = entry.metadata()?;
                by_inode.entry((metadata.dev(), metadata.ino())).or_default().push(name.into());
            }
        }
        let mut files: Vec<Vec<PathBuf>> = by_inode.into_values().collect();
        files.sort();
        Ok(files)
    }

    fn split_file(&self, number: usize, names: &[PathBuf]) -> Result<Option<DebugOutcome>> {
        let staged = self.staged(&names[0]);
        let Some(original) = LinkedFile::open(&self.work.join(&staged))? else { return Ok(None) };
        let build_id = match (original.is_code_object(), original.has_debug_info(), original.build_id()) {
            (true, has_debug_info, _) => return Ok(has_debug_info.then_some(DebugOutcome::GpuDebugInfo)),
            (_, false, _) => return Ok(Some(DebugOutcome::NoDebugInfo)),
            (_, _, None) => return Ok(Some(DebugOutcome::NoBuildId)),
            (_, _, Some(build_id)) => build_id,
        };
        self.objcopy(&["--strip-debug"], &names[0], Path::new(STRIPPED))?;
        let stripped = self.work.join(STRIPPED);
        let after = LinkedFile::open(&stripped)?.and_then(|file| file.digest_without_debug_info().ok());
        if after.is_none() || after != original.digest_without_debug_info().ok() {
            return fs_err::remove_file(stripped).map(|()| Some(DebugOutcome::WouldChange)).map_err(Into::into);
        }

        let (stored, file) = (Path::new(OUTPUT).join(STORED_FOLDER), format!("{number}.debug"));
        fs_err::create_dir_all(self.work.join(&stored))?;
        // Packages are compressed anyway, and every debugger reads plain sections.
        self.objcopy(&["--only-keep-debug", "--decompress-debug-sections"], &names[0], &stored.join(&file))?;
        let (stored, folder) = (self.work.join(stored), SourceFolder::of(self.task, self.prefix));
        let sources = copy_sources(&source_paths(&stored.join(&file))?, &folder, self.work, &stored)?;

        // A new inode, since this one may have names outside the stage.
        fs_err::set_permissions(&stripped, fs_err::metadata(self.work.join(staged))?.permissions())?;
        for path in names.iter().map(|name| self.work.join(self.staged(name))) {
            fs_err::remove_file(&path)?;
            fs_err::hard_link(&stripped, path)?;
        }
        fs_err::remove_file(stripped)?;
        Ok(Some(DebugOutcome::Split { build_id, file, sources }))
    }

    /// `name` is relative to the prefix, and `output` to the work folder. llvm-objcopy takes these flags too.
    fn objcopy(&self, flags: &[&str], name: &Path, output: &Path) -> Result<()> {
        let program = toolchain::find(self.sandbox.0, toolchain::OBJCOPY).unwrap_or(toolchain::OBJCOPY.into());
        let mut command = self.sandbox.command(&program, self.work, &self.sandbox.environment())?;
        command.args(flags.iter().map(OsStr::new)).arg(self.staged(name)).arg(output);
        let what = format!("splitting off the debug information of `{}`", name.display());
        self.log.run(&mut command, &what).map_err(|error| {
            error.at(&self.task.build.span).help("use a newer objcopy, or set `debug = false` under [build]")
        })
    }
}
