//! Puts a task's source into a folder, and patches it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::kinds::source_provider;
use super::package_index::PIP;
use super::provider::{Fetcher, HostProgram, unpack_source};
use crate::build::source_date::source_time;
use crate::build::write_tree::write_files;
use crate::model::{Error, FileList, Result, Span, wording};
use crate::plan::Task;
use crate::sys::{atomic, credentials};

/// Fills `into`, and returns the folder in it to build in. `local_files` lists the source if that is a local folder.
pub fn fetch_source(task: &Task, local_files: Option<&FileList>, fetcher: Fetcher<'_>, into: &Path) -> Result<PathBuf> {
    let source = &task.build.source;
    match local_files {
        Some(files) => write_files(files, &FileList::default(), into, Some(source_time()), fetcher.downloads.cache)?,
        None => source_provider(task).fetch(task, fetcher, into)?,
    }
    if let Some((inner, span)) = &source.unpack {
        let outer = into.with_extension("outer");
        fs_err::rename(into, &outer)?;
        unpack_source(&inside(&outer, inner, span)?, into).map_err(|error| error.at(span))?;
        atomic::remove_tree(&outer)?;
    }
    for (patch, span) in &source.patches {
        // GNU patch itself refuses names that are absolute, contain `..`, or pass through a link.
        let mut command = credentials::with_none("patch");
        command.args(["--strip=1", "--batch", "--forward", "--no-backup-if-mismatch", "--input"]);
        let applied = fetcher.log.run(command.arg(patch).current_dir(into), &format!("applying {}", patch.display()));
        applied.map_err(|error| error.at(span).blame_input())?;
    }
    source.subdir.as_ref().map_or(Ok(into.to_owned()), |(subdir, span)| inside(into, subdir, span))
}

/// The programs that fetch and patch what this task builds.
pub fn fetch_programs(task: &Task) -> impl Iterator<Item = HostProgram> {
    let patch = (!task.build.source.patches.is_empty()).then_some(HostProgram { name: "patch", package: "patch" });
    let pip = task.build.python.packages().next().map(|_| PIP);
    source_provider(task).host_program().into_iter().chain(patch).chain(pip)
}

fn inside(folder: &Path, relative: &str, span: &Span) -> Result<PathBuf> {
    let real = folder
        .join(relative)
        .canonicalize()
        .ok()
        .filter(|real| folder.canonicalize().is_ok_and(|top| real.starts_with(top)));
    real.map(|_| folder.join(relative)).ok_or_else(|| {
        let names = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let names: BTreeSet<String> = names.collect();
        Error::input(format!("the source has no `{relative}`"))
            .at(span)
            .help(format!("its top holds {}", wording::some_of(names, 12)))
    })
}
