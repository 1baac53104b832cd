//! The indexes and state objects of one commit. They are named by their content, and wait in the scratch folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use crate::model::{Digest, Result};
use crate::repo::state::{Publication, Repository, Runs, Snapshot, StoredSubrepo, Subrepo, runs};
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
        Ok(StoredSubrepo {
            kind: subrepo.kind,
            records,
            retired,
            path_log,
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
