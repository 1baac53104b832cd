//! Staged trees in the cache. A record is written last, so it never lists a file that was not stored.

use std::collections::{BTreeMap, HashSet};
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use crate::build::debug::{DebugOutcome, DebugOutcomes, STORED_FOLDER};
use crate::build::scan::{facts_of, file_digest};
use crate::inspect::FACTS_VERSION;
use crate::model::{Content, ContentLocation, Dependency, Digest, Entry, FileList, Kind, Result, limits, path};
use crate::store::cache::{Cache, StatCache};
use crate::sys::atomic;

/// What a task installed below the prefix.
#[derive(Clone)]
pub struct StagedTree {
    pub files: Arc<FileList>,
    /// The debug files and sources that `BuildInfo::debug` names.
    pub debug_files: Arc<FileList>,
    pub info: Arc<BuildInfo>,
}

/// How a staged tree was built. The cache stores these field names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildInfo {
    pub task: String,
    pub inputs: Inputs,
    /// The folder that it was built in, as the build saw it.
    pub build_folder: Option<String>,
    /// Which of the libraries that it needs were in its root.
    pub libraries: BTreeMap<String, Option<String>>,
    /// The distro family of its root: empty if the root names none, and `None` if it was not recorded.
    #[serde(default)]
    pub root_family: Option<String>,
    /// The versions of the root's packages.
    pub root_packages: BTreeMap<String, String>,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "DebugOutcomes::is_empty")]
    pub debug: DebugOutcomes,
    /// Only in the record of an install, which `run` starts from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install: Option<InstallInfo>,
    /// The folder that its install was compiled in, if that was cached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install_folder: Option<String>,
}

/// The cache stores these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstallInfo {
    /// The digest of the needed files that it was compiled with. Its key leaves out the `run` that may have made them.
    pub needed_files: Digest,
    /// What the build removed from its source.
    pub removed: Vec<String>,
    /// Each file's modification time, which programs such as gzip write into their output.
    pub times: BTreeMap<String, u32>,
}

/// The cache stores these field names.
#[derive(Clone, Serialize, Deserialize)]
pub struct BuildRecord {
    #[serde(rename = "about")]
    pub info: BuildInfo,
    pub files: Vec<Entry>,
    /// Not part of the key, since facts can be found again without building.
    #[serde(default)]
    facts_version: u32,
    /// Release 0.2.0 and earlier listed hard links as copies.
    #[serde(default)]
    marks_hard_links: bool,
}

pub enum Lookup {
    Found(StagedTree),
    Absent,
    Damaged,
}

impl BuildRecord {
    pub fn path(cache: &Cache, key: Digest) -> PathBuf {
        cache.path(format!("builds/{key}"))
    }

    /// A record's file is the digest of its JSON on a line, then the JSON.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (digest, json) = bytes.split_at_checked(65)?;
        (digest == format!("{}\n", Digest::of(json)).as_bytes()).then(|| serde_json::from_slice(json).ok())?
    }

    /// Whether it is the record of this key, and lists a tree that a build could have left.
    pub fn is_valid_for(&self, key: Digest) -> bool {
        let is_valid = |entry: &Entry| {
            path::stays_inside(&entry.path)
                && entry.mode <= 0o7777
                && entry.size() <= limits::ARCHIVE_UNPACKED.max
                && !entry.link_target().is_some_and(|to| to.contains(char::is_control))
        };
        // These names become dependencies. To rpm, one in brackets is an expression.
        let is_plain = |(soname, deb): (&String, &Option<String>)| {
            !soname.starts_with('(') && deb.as_deref().is_none_or(Dependency::is_deb_name)
        };
        self.info.inputs.key() == key
            && self.info.libraries.iter().all(is_plain)
            && self.info.debug.values().all(DebugOutcome::is_valid)
            && self.files.iter().all(is_valid)
            && FileList::new(self.files.clone()).is_ok()
    }

    /// Whether the same build could give other packages today, since some of its equal files may have been hard links.
    pub fn is_outdated(&self) -> bool {
        let mut seen = HashSet::new();
        let is_repeated =
            |entry: &Entry| entry.content().is_some_and(|content| !seen.insert((content.digest, entry.mode)));
        !self.marks_hard_links && self.files.iter().any(is_repeated)
    }

    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.files.iter().filter_map(Entry::content)
    }

    /// Inspects the cached files again if their facts are of another version. Returns whether it did.
    fn refresh_facts(&mut self, cache: &Cache) -> Result<bool> {
        if self.facts_version == FACTS_VERSION {
            return Ok(false);
        }
        self.files.par_iter_mut().try_for_each(|entry| -> Result<()> {
            if let Kind::File(content) = &mut entry.kind {
                Arc::make_mut(content).facts = facts_of(&cache.object(content.digest))?;
            }
            Ok(())
        })?;
        self.facts_version = FACTS_VERSION;
        Ok(true)
    }

    fn write(&self, cache: &Cache) -> Result<()> {
        let json = serde_json::to_vec(self)?;
        let bytes = [format!("{}\n", Digest::of(&json)).into_bytes(), json].concat();
        atomic::write(&Self::path(cache, self.info.inputs.key()), &bytes)
    }

    fn into_staged_tree(self) -> Result<StagedTree> {
        let is_debug =
            |entry: &Entry| !self.info.debug.is_empty() && entry.path.split('/').next() == Some(STORED_FOLDER);
        let (debug, files): (Vec<Entry>, Vec<Entry>) = self.files.into_iter().partition(is_debug);
        let debug = debug.iter().filter_map(|entry| Some(entry.moved_to(entry.path.split_once('/')?.1)));
        let (files, debug_files) = (FileList::new(files)?.into(), FileList::new(debug)?.into());
        Ok(StagedTree { files, debug_files, info: self.info.into() })
    }
}

pub fn look_up(cache: &Cache, key: Digest) -> Result<Lookup> {
    let path = BuildRecord::path(cache, key);
    let Some(bytes) = atomic::if_present(fs_err::read(&path))? else { return Ok(Lookup::Absent) };
    let Some(mut record) = BuildRecord::parse(&bytes).filter(|record| record.is_valid_for(key)) else {
        return Ok(Lookup::Damaged);
    };
    if record.is_outdated() {
        return Ok(Lookup::Absent);
    }
    let stat_cache = StatCache::open(cache, &format!("build {key}"));
    let is_valid = |content: &Content| {
        file_digest(&cache.object(content.digest), &stat_cache).is_ok_and(|found| found == content.digest)
    };
    if !record.files.par_iter().filter_map(Entry::content).all(is_valid) {
        return Ok(Lookup::Damaged);
    }
    stat_cache.save()?;
    if record.refresh_facts(cache)? {
        // The cache may be read-only.
        let _ = record.write(cache);
    }
    Cache::mark_used(&path);
    record.into_staged_tree().map(Lookup::Found)
}

/// Moves a scanned tree's files into the cache.
pub fn store(cache: &Cache, files: &FileList, info: BuildInfo) -> Result<StagedTree> {
    store_files(cache, files, info, true)
}

pub fn store_copy(cache: &Cache, files: &FileList, info: BuildInfo) -> Result<StagedTree> {
    store_files(cache, files, info, false)
}

fn store_files(cache: &Cache, files: &FileList, info: BuildInfo, may_move: bool) -> Result<StagedTree> {
    let hard_links = files.hard_links();
    let move_to_cache = |entry: &Entry| -> Result<Entry> {
        let mut entry = entry.clone();
        if let Kind::File(content) = &mut entry.kind
            && let ContentLocation::Disk(folder, name) = std::mem::take(&mut Arc::make_mut(content).origin)
            && hard_links.target_of(&entry.path).is_none()
        {
            let path = folder.join(name.as_str());
            // A file with other hard links is copied, since it could still be changed through them.
            let has_one_name = fs_err::metadata(&path)?.nlink() == 1;
            let readable = |path: &std::path::Path| fs_err::set_permissions(path, Permissions::from_mode(0o644));
            if !may_move
                || !has_one_name
                || readable(&path).is_err()
                || atomic::move_into_place(&path, &cache.object(content.digest)).is_err()
            {
                let copy = cache.temporary()?;
                fs_err::copy(&path, copy.path())?;
                readable(copy.path())?;
                atomic::persist(copy, &cache.object(content.digest))?;
            }
        }
        Ok(entry)
    };
    keep(
        cache,
        BuildRecord {
            files: files.par_iter().map(move_to_cache).collect::<Result<_>>()?,
            info,
            facts_version: FACTS_VERSION,
            marks_hard_links: true,
        },
    )
}

/// Saves a record whose files are already in the cache.
pub fn keep(cache: &Cache, mut record: BuildRecord) -> Result<StagedTree> {
    record.refresh_facts(cache)?;
    record.write(cache)?;
    record.into_staged_tree()
}
