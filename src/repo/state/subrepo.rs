//! The packages of one distro in one channel, or the channel's tarballs, wheels or images.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::additional::AdditionalMetadata;
use super::image::entry::blob_path;
use super::kind::SubrepoKind;
use super::paths::PathEntry;
use super::record::PackageRecord;
use crate::model::{CpuArch, Digest, Format, VersionOrder};
use crate::pack::rpm::href;
use crate::store::FileRef;

/// What stays of a package that was removed, so that its name and version never get other content.
/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retired {
    pub path: String,
    pub name: String,
    pub version: String,
    pub content: Digest,
    pub fingerprint: Option<Digest>,
}

impl From<&PackageRecord> for Retired {
    fn from(record: &PackageRecord) -> Self {
        let (name, version) = (record.identity.name.clone(), record.identity.version.clone());
        Self { path: record.path.clone(), name, version, content: record.content, fingerprint: record.fingerprint() }
    }
}

/// A package's file, or a blob.
pub struct StoredFile<'a> {
    /// The path in its subrepo.
    pub path: String,
    pub size: u64,
    pub sha256: Digest,
    /// For a blob that images share, the one that was added last.
    pub record: &'a Arc<PackageRecord>,
}

impl StoredFile<'_> {
    /// The file, for a subrepo in `folder`.
    pub fn file_ref(&self, folder: &str) -> FileRef {
        FileRef { path: format!("{folder}/{}", self.path), size: Some(self.size), checksum: self.sha256.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Subrepo {
    pub kind: SubrepoKind,
    /// The records, in the order in which they were added.
    records: Vec<Arc<PackageRecord>>,
    by_path: BTreeMap<String, Arc<PackageRecord>>,
    /// The paths of records that are stored but not indexed.
    pub unindexed: BTreeSet<String>,
    retired: Vec<Arc<Retired>>,
    retired_by_path: BTreeMap<String, Arc<Retired>>,
    /// The objects of its path log, which only `build` reads, and the entries that are to follow them.
    pub path_log: Vec<Digest>,
    pub unsaved_paths: Vec<Arc<PathEntry>>,
    pub additional: AdditionalMetadata,
}

impl Subrepo {
    pub fn empty(kind: SubrepoKind) -> Self {
        Self::new(kind, Vec::new(), BTreeSet::new(), Vec::new())
    }

    pub(super) fn new(
        kind: SubrepoKind,
        records: Vec<Arc<PackageRecord>>,
        unindexed: BTreeSet<String>,
        retired: Vec<Arc<Retired>>,
    ) -> Self {
        let by_path = records.iter().map(|record| (record.path.clone(), record.clone())).collect();
        let retired_by_path = retired.iter().map(|retired| (retired.path.clone(), retired.clone())).collect();
        Self {
            kind,
            records,
            by_path,
            unindexed,
            retired,
            retired_by_path,
            path_log: Vec::new(),
            unsaved_paths: Vec::new(),
            additional: AdditionalMetadata::default(),
        }
    }

    pub fn records(&self) -> &[Arc<PackageRecord>] {
        &self.records
    }

    pub fn retired(&self) -> &[Arc<Retired>] {
        &self.retired
    }

    pub fn get(&self, path: &str) -> Option<&Arc<PackageRecord>> {
        self.by_path.get(path)
    }

    /// What clients see, sorted by path.
    pub fn indexed(&self) -> impl Iterator<Item = &Arc<PackageRecord>> + Clone {
        self.by_path.values().filter(|record| !self.unindexed.contains(&record.path))
    }

    /// The content and fingerprint that a path was published with, now or ever.
    pub fn published_as(&self, path: &str) -> Option<(Digest, Option<Digest>)> {
        let retired = || self.retired_by_path.get(path).map(|retired| (retired.content, retired.fingerprint));
        self.get(path).map(|record| (record.content, record.fingerprint())).or_else(retired)
    }

    /// The version that a path was published with, now or ever.
    pub fn version_at(&self, path: &str) -> Option<&str> {
        let retired = || self.retired_by_path.get(path).map(|retired| retired.version.as_str());
        self.get(path).map(|record| record.identity.version.as_str()).or_else(retired)
    }

    /// The name and version of everything that was ever here.
    pub fn ever_published(&self) -> impl Iterator<Item = (&str, &str)> {
        let present =
            self.records.iter().map(|record| (record.identity.name.as_str(), record.identity.version.as_str()));
        present.chain(self.retired.iter().map(|retired| (retired.name.as_str(), retired.version.as_str())))
    }

    /// A new record stays unindexed until `update_index` finds that it breaks nothing.
    pub fn insert(&mut self, record: Arc<PackageRecord>) {
        self.unindexed.insert(record.path.clone());
        self.by_path.insert(record.path.clone(), record.clone());
        self.records.push(record);
    }

    /// Sets `is_mirrored` in the records at these paths, which release 0.4.0 did not.
    pub fn mark_mirrored(&mut self, paths: &BTreeSet<String>) {
        for record in self.records.iter_mut().filter(|record| !record.is_mirrored && paths.contains(&record.path)) {
            Arc::make_mut(record).is_mirrored = true;
            self.by_path.insert(record.path.clone(), record.clone());
        }
    }

    /// Sets the last release of the records at these paths.
    pub fn set_last_releases(&mut self, versions: &BTreeMap<&str, &str>) {
        for record in &mut self.records {
            if let Some(version) = versions.get(&*record.path).filter(|version| **version != record.last_release()) {
                *record = record.with_last_release(version).into();
                self.by_path.insert(record.path.clone(), record.clone());
            }
        }
    }

    /// Puts the records at these paths into the releases up to these, unless they are in those already.
    pub fn keep_until<'v>(&mut self, versions: impl IntoIterator<Item = (&'v str, &'v str)>) {
        let is_later = |(path, version): &(&str, &str)| {
            self.get(path).is_some_and(|record| VersionOrder::Dpkg.compare(version, record.last_release()).is_gt())
        };
        self.set_last_releases(&versions.into_iter().filter(is_later).collect());
    }

    /// Takes over the releases that another repository's records of the same packages are kept in.
    pub fn keep_as_in<'v>(&mut self, records: impl IntoIterator<Item = &'v Arc<PackageRecord>>) {
        self.keep_until(records.into_iter().filter_map(|record| Some((&*record.path, record.kept_until()?))));
    }

    /// Whether one of its releases has packages of an earlier one.
    pub fn has_kept(&self) -> bool {
        let mut built = self.records.iter().filter_map(|record| record.built.as_ref());
        built.any(|built| built.kept_until.is_some() || !built.older_pins.is_empty())
    }

    pub fn remove(&mut self, paths: &BTreeSet<String>) {
        for path in paths {
            self.unindexed.remove(path);
            if let Some(record) = self.by_path.remove(path).filter(|_| !self.retired_by_path.contains_key(path)) {
                let retired = Arc::new(Retired::from(&*record));
                self.retired_by_path.insert(path.clone(), retired.clone());
                self.retired.push(retired);
            }
        }
        self.records.retain(|record| !paths.contains(&record.path));
    }

    /// Takes from another subrepo the modules, advisories and groups that are about these of its records.
    pub fn take_additional<'a>(&mut self, from: &'a Self, records: impl IntoIterator<Item = &'a Arc<PackageRecord>>) {
        self.additional.take_from(&from.additional.about(records.into_iter().map(|record| &record.identity)));
    }

    pub fn drop_unused_additional(&mut self) {
        self.additional = self.additional.about(self.records.iter().map(|record| &record.identity));
    }

    /// The CPU architectures that have an index. None is ever dropped, so that its clients can go on updating.
    pub fn architectures(&self) -> BTreeSet<&str> {
        let (native, separator) = match self.kind.format() {
            Some(Format::Deb) => (CpuArch::NATIVE.deb, '_'),
            _ => (CpuArch::NATIVE.machine, '.'),
        };
        let present = self.records.iter().map(|record| record.identity.arch.as_str());
        let retired =
            self.retired.iter().filter_map(|retired| retired.path.rsplit_once('.')?.0.rsplit(separator).next());
        present.chain(retired).filter(|arch| !["all", "noarch"].contains(arch)).chain([native]).collect()
    }

    /// Those whose index also lists rpms of another architecture.
    pub fn multilib_architectures(&self) -> BTreeSet<&str> {
        let mut all = if self.kind.format() == Some(Format::Rpm) { self.architectures() } else { BTreeSet::new() };
        all.retain(|arch| self.records.iter().any(|record| record.is_multilib_for(arch)));
        all
    }

    /// The files that lie beside the packages, for a subrepo in `folder`.
    pub fn sidecars(&self, folder: &str) -> Vec<FileRef> {
        let file_ref = |(path, text): (String, &str)| FileRef {
            path: format!("{folder}/{path}"),
            size: Some(text.len() as u64),
            checksum: Digest::of(text).into(),
        };
        self.records.iter().filter_map(|record| record.sidecar()).map(file_ref).collect()
    }

    /// The files that cannot be derived from the records. An rpm for every architecture lies in the folder of each.
    pub fn files(&self) -> Vec<StoredFile<'_>> {
        if self.kind.has_images() {
            let blobs = self.records.iter().flat_map(|record| record.blobs().iter().map(move |blob| (blob, record)));
            let distinct = blobs.collect::<BTreeMap<_, _>>().into_iter();
            return Vec::from_iter(distinct.map(|(blob, record)| StoredFile {
                path: blob_path(blob.sha256),
                size: blob.size,
                sha256: blob.sha256,
                record,
            }));
        }
        let mut others = if self.kind.format() == Some(Format::Rpm) { self.architectures() } else { BTreeSet::new() };
        others.retain(|arch| ![CpuArch::NATIVE.machine, "src"].contains(arch));
        let mut files: Vec<_> = self.records.iter().map(|record| (record.path.clone(), record)).collect();
        for record in self.records.iter().filter(|record| record.identity.fits_every_arch()) {
            files.extend(others.iter().map(|arch| (format!("{arch}/{}", href(&record.path)), record)));
        }
        for arch in self.multilib_architectures() {
            let records = self.records.iter().filter(|record| record.is_multilib_for(arch));
            files.extend(records.map(|record| (format!("{arch}/{}", href(&record.path)), record)));
        }
        let stored = files.into_iter();
        stored.map(|(path, record)| StoredFile { path, size: record.size, sha256: record.sha256, record }).collect()
    }
}
