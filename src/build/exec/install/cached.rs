//! Stores a work folder as the install left it, and puts that back.
//!
//! The record's paths are relative to the work folder. It has all of `stage`, also what lies outside the prefix for
//! `run` to move, the files that the build wrote into `src`, and the sources in `build` that debug packages take.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::source_changes::SourceStamps;
use crate::build::cache::record::{BuildInfo, InstallInfo, Lookup, StagedTree};
use crate::build::cache::{Inputs, download_record, record};
use crate::build::debug::{SourceFolder, generated_sources};
use crate::build::exec::relocate;
use crate::build::log::Log;
use crate::build::scan::scan_without;
use crate::build::write_tree::write_files;
use crate::model::{Digest, Entry, Error, FileList, Result, path};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::sys::atomic;

const FOLDERS: [&str; 3] = ["stage", "src", "build"];

pub struct CachedInstall<'a> {
    cache: &'a Cache,
    task: &'a Task,
    prefix: &'a str,
    inputs: &'a Inputs,
    needed_files: Digest,
}

impl<'a> CachedInstall<'a> {
    pub fn new(cache: &'a Cache, task: &'a Task, prefix: &'a str, inputs: &'a Inputs, needs: &[StagedTree]) -> Self {
        let needed: BTreeSet<Digest> = needs.iter().map(|tree| tree.files.digest()).collect();
        Self { cache, task, prefix, inputs, needed_files: Digest::of_value(&needed) }
    }

    /// In the cache, or else in the bucket.
    pub fn find(&self) -> Result<Option<StagedTree>> {
        let fits = |info: &BuildInfo| info.install.as_ref().is_some_and(|of| of.needed_files == self.needed_files);
        let found = match record::look_up(self.cache, self.inputs.key())? {
            Lookup::Found(tree) if fits(&tree.info) => Some(tree),
            _ => download_record(self.cache, self.inputs.key(), fits)?,
        };
        let is_ours = |entry: &Entry| match entry.path.split_once('/') {
            Some((top, _)) => FOLDERS.contains(&top),
            None => FOLDERS.contains(&entry.path.as_str()) && entry.is_folder(),
        };
        Ok(found.filter(|tree| tree.files.iter().all(is_ours)))
    }

    /// Copies the files, and leaves the folder as it is. `seen` is the work folder as the build sees it.
    pub fn store(&self, work: &Path, seen: &str, fetched: &SourceStamps, log: &Log) -> Result<()> {
        let (files, install) = match self.list(work, fetched) {
            Ok(listed) => listed,
            // `run` may yet remove a file that no package can hold.
            Err(error) => return log.write_line(&format!("the install is not cached by itself: {error}")),
        };
        let info = BuildInfo {
            task: format!("{} (install)", self.task.id),
            inputs: self.inputs.clone(),
            build_folder: Some(seen.into()),
            install: Some(install),
            ..BuildInfo::default()
        };
        record::store_copy(self.cache, &files, info).map(drop)
    }

    fn list(&self, work: &Path, fetched: &SourceStamps) -> Result<(FileList, InstallInfo)> {
        if let Some(name) = FOLDERS.iter().find(|name| work.join(name).is_symlink()) {
            return Err(Error::job(format!("`{name}` has become a link")));
        }
        let now = SourceStamps::take(work)?;
        let mut written = now.written_since(fetched);
        if self.task.build.splits_debug() {
            written.extend(generated_sources(&SourceFolder::of(self.task, self.prefix), work)?);
        }
        let kept: BTreeSet<PathBuf> =
            written.iter().flat_map(|path| path.ancestors()).map(|path| work.join(path)).collect();
        let stage = work.join("stage");
        let files = scan_without(work, &|path| !path.starts_with(&stage) && !kept.contains(path))?;
        let time = |entry: &Entry| {
            let seconds = fs_err::symlink_metadata(work.join(entry.path.as_str()))?.mtime();
            Ok((entry.path.to_string(), u32::try_from(seconds).unwrap_or_default()))
        };
        let times =
            files.iter().filter(|entry| entry.content().is_some()).map(time).collect::<Result<BTreeMap<_, _>>>()?;
        Ok((files, InstallInfo { needed_files: self.needed_files, removed: now.removed_since(fetched), times }))
    }

    /// Writes the record into a work folder with a fresh source.
    pub fn restore(&self, tree: &StagedTree, work: &Path, seen: &str) -> Result<()> {
        let install = tree.info.install.as_ref().ok_or_else(|| Error::job("the record is not that of an install"))?;
        let source = fs_err::canonicalize(work.join("src"))?;
        // The record may come from a bucket, and the source may have links that lead out of it.
        let is_in_source =
            |path: &PathBuf| atomic::parent(path).canonicalize().is_ok_and(|real| real.starts_with(&source));
        let removed = install.removed.iter().filter(|name| path::stays_inside(name)).map(|name| work.join(name));
        removed.filter(is_in_source).try_for_each(|path| atomic::remove_tree(&path))?;
        atomic::remove_tree(&work.join("stage"))?;
        // A folder comes before what is in it, so no path passes through a link.
        for entry in tree.files.iter() {
            let path = work.join(entry.path.as_str());
            if !entry.is_folder() || !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                atomic::remove_tree(&path)?;
            }
        }
        write_files(&tree.files, &FileList::default(), work, None, self.cache)?;
        if let Some(earlier) = tree.info.build_folder.as_deref().filter(|earlier| *earlier != seen) {
            relocate::in_installed(&work.join("stage"), &[(earlier, seen)])?;
        }
        for entry in tree.files.iter().rev().filter(|entry| entry.link_target().is_none()) {
            let path = work.join(entry.path.as_str());
            if let Some(&seconds) = install.times.get(entry.path.as_str()) {
                fs_err::File::open(&path)?.file().set_modified(UNIX_EPOCH + Duration::from_secs(seconds.into()))?;
            }
            fs_err::set_permissions(path, Permissions::from_mode(entry.mode))?;
        }
        Ok(())
    }
}
