//! What one commit uploads. Its indexes and state objects are named by their content, and wait in the scratch folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::draft::Draft;
use crate::model::{Digest, Result};
use crate::repo::index::{Index, indexes_of};
use crate::repo::state::{Publication, Repository, Runs, Snapshot, StoredFile, StoredSubrepo, Subrepo, runs};
use crate::store::{Upload, WritableStorage};

pub struct ObjectBatch<'a> {
    storage: &'a dyn WritableStorage,
    publication: &'a Publication,
    /// The objects that the publication has already.
    present: BTreeSet<Digest>,
    files: BTreeMap<String, Upload>,
}

fn encode(value: &(impl Serialize + ?Sized)) -> Result<(Digest, Vec<u8>)> {
    let bytes = zstd::bulk::compress(&serde_json::to_vec(value)?, 1)?;
    Ok((Digest::of(&bytes), bytes))
}

impl<'a> ObjectBatch<'a> {
    pub fn new(storage: &'a dyn WritableStorage, publication: &'a Publication, present: BTreeSet<Digest>) -> Self {
        Self { storage, publication, present, files: BTreeMap::new() }
    }

    pub fn add(&mut self, path: String, digest: Digest, bytes: &[u8]) -> Result<()> {
        let local = self.storage.scratch().join(digest.to_string());
        if !local.exists() {
            fs_err::write(&local, bytes)?;
        }
        self.files.insert(path, Upload::Scratch(local));
        Ok(())
    }

    pub fn add_snapshot(&mut self, snapshot: &Snapshot) -> Result<Digest> {
        let (digest, bytes) = encode(snapshot)?;
        self.add(self.publication.object_path(digest), digest, &bytes).map(|()| digest)
    }

    /// Adds the subrepo's objects, unless the publication has them.
    pub fn add_subrepo(&mut self, subrepo: &Subrepo, repository: &Repository<'_>) -> Result<StoredSubrepo> {
        let records = self.add_runs(runs(subrepo.records(), |record| record.content).collect(), &repository.records)?;
        let retired =
            self.add_runs(runs(subrepo.retired(), |retired| retired.content).collect(), &repository.retired)?;
        let unsaved = Some(&subrepo.unsaved_paths[..]).filter(|entries| !entries.is_empty());
        let path_log = [subrepo.path_log.clone(), self.add_runs(Vec::from_iter(unsaved), &repository.paths)?].concat();
        let entries = Vec::from_iter(subrepo.additional.entries.iter().cloned());
        let additional = self.add_runs(runs(&entries, Digest::of_value).collect(), &repository.additional)?;
        Ok(StoredSubrepo {
            kind: subrepo.kind,
            records,
            retired,
            path_log,
            additional,
            has_multilib: !subrepo.multilib_architectures().is_empty(),
            has_kept: subrepo.has_kept(),
            unindexed: subrepo.unindexed.clone(),
            indexes: Vec::new(),
        })
    }

    /// Runs that were loaded and are unchanged are not encoded again.
    fn add_runs<T: Serialize + Send + Sync>(&mut self, runs: Vec<&[Arc<T>]>, known: &Runs<T>) -> Result<Vec<Digest>> {
        let addresses = |run: &[Arc<T>]| run.iter().map(|item| Arc::as_ptr(item).addr()).collect::<Vec<_>>();
        let mut known = known.lock().expect("no holder panics");
        let is_stored = |digest: &Digest| {
            self.present.contains(digest) || self.files.contains_key(&self.publication.object_path(*digest))
        };
        let stored: HashMap<Vec<usize>, Digest> = known
            .iter()
            .filter(|(digest, _)| is_stored(digest))
            .map(|(digest, run)| (addresses(run), *digest))
            .collect();
        let encoded = runs
            .par_iter()
            .map(|run| stored.get(&addresses(run)).map_or_else(|| encode(*run), |digest| Ok((*digest, Vec::new()))));
        let mut digests = Vec::new();
        for (run, (digest, bytes)) in runs.iter().zip(encoded.collect::<Result<Vec<_>>>()?) {
            if !bytes.is_empty() && !self.present.contains(&digest) {
                self.add(self.publication.object_path(digest), digest, &bytes)?;
                known.insert(digest, Arc::new(run.to_vec()));
            }
            digests.push(digest);
        }
        Ok(digests)
    }

    pub fn put(self) -> Result<()> {
        self.storage.put(&self.files.into_iter().collect::<Vec<_>>())
    }
}

pub struct StagedSubrepos {
    /// Every subrepo of the next snapshot.
    pub subrepos: BTreeMap<String, StoredSubrepo>,
    /// The package files to upload.
    pub packages: Vec<(String, Upload)>,
    /// The subrepos whose release files must be written again.
    pub changed: BTreeSet<String>,
}

/// Adds the objects and indexes of each changed subrepo to the batch.
pub fn stage_subrepos(draft: &Draft<'_>, batch: &mut ObjectBatch<'_>) -> Result<StagedSubrepos> {
    let publication = &draft.publication;
    let mut subrepos = draft.before.as_ref().map(|(_, snapshot)| snapshot.subrepos.clone()).unwrap_or_default();
    let (mut packages, mut changed, mut staged) = (Vec::new(), BTreeSet::new(), Vec::new());
    for (name, subrepo) in &draft.subrepos {
        let old = subrepos.get(name);
        let stored = batch.add_subrepo(subrepo, draft.repository)?;
        let is_same = |old: &StoredSubrepo| {
            (old.kind, &old.records, &old.retired, &old.unindexed, &old.additional)
                == (stored.kind, &stored.records, &stored.retired, &stored.unindexed, &stored.additional)
        };
        if old.map_or(subrepo.records().is_empty(), is_same) {
            continue;
        }
        let had = old.map(|stored| draft.repository.subrepo(publication, stored)).transpose()?;
        packages.extend(missing_packages(draft, name, had.as_ref()));
        let is_new = |path: &str| had.as_ref().is_none_or(|had| had.get(path).is_none());
        let new = subrepo.records().iter().filter(|record| is_new(&record.path));
        for (path, text) in new.filter_map(|record| record.sidecar()) {
            batch.add(publication.path(&format!("{name}/{path}")), Digest::of(text), text.as_bytes())?;
        }
        staged.push((name, subrepo, stored));
    }
    // Distros with the same packages share their indexes.
    let key_of = |StoredSubrepo { kind, records, retired, unindexed, additional, .. }: &StoredSubrepo| {
        Digest::of_value(&(kind.format_name(), records, retired, unindexed, additional))
    };
    let distinct: HashMap<_, _> = staged.iter().map(|(_, subrepo, stored)| (key_of(stored), *subrepo)).collect();
    let indexes = distinct.into_par_iter().map(|(key, subrepo)| Ok((key, indexes_of(subrepo)?)));
    let indexes = indexes.collect::<Result<HashMap<_, _>>>()?;
    for (name, _, mut stored) in staged {
        let (old, key) = (subrepos.get(name), key_of(&stored));
        stored.indexes = indexes[&key].iter().map(|index: &Index| index.file.clone()).collect();
        for (file, index) in stored.index_files(draft.channel, &publication.path(name)).zip(&indexes[&key]) {
            if !old.is_some_and(|old| old.indexes.contains(&index.file)) {
                batch.add(file.path, index.file.sha256, &index.bytes)?;
            }
        }
        if old.is_none_or(|old| old.indexes != stored.indexes || stored.indexes.is_empty()) {
            changed.insert(name.clone());
        }
        subrepos.insert(name.clone(), stored);
    }
    Ok(StagedSubrepos { subrepos, packages, changed })
}

/// The package files and blobs that a subrepo has now and did not have before.
fn missing_packages(draft: &Draft<'_>, name: &str, old: Option<&Subrepo>) -> Vec<(String, Upload)> {
    let had: HashMap<String, Digest> =
        old.into_iter().flat_map(Subrepo::files).map(|file| (file.path, file.sha256)).collect();
    let in_repository = |path: &str| draft.publication.path(&format!("{name}/{path}"));
    let missing = draft.subrepos[name].files().into_iter().filter(|file| had.get(&file.path) != Some(&file.sha256));
    let with_source = missing.map(|StoredFile { path, sha256, record, .. }| {
        let source = draft.sources.get(&sha256).cloned();
        (in_repository(&path), source.unwrap_or_else(|| Upload::Published(in_repository(&record.path))))
    });
    with_source.filter(|(path, source)| *source != Upload::Published(path.clone())).collect()
}
