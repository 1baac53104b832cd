//! Writes again the files that follow from the state and are lost or damaged.

use std::collections::BTreeSet;

use super::batch::ObjectBatch;
use crate::model::{Digest, Format, Result};
use crate::repo::index::indexes_of;
use crate::repo::state::{Publication, Repository, Snapshot};
use crate::store::{FileRef, WritableStorage};
use crate::sys::parallel::map_concurrently;

/// The files that are absent or have the wrong checksum. An I/O failure is an error, not damage.
pub fn damaged_files(storage: &dyn WritableStorage, files: Vec<FileRef>) -> Result<Vec<FileRef>> {
    let checks = map_concurrently(&files, |file| file.check(storage));
    let damaged = files.into_iter().zip(checks).map(|(file, check)| match check {
        Ok(()) => Ok(None),
        Err(error) if error.is_damage => Ok(Some(file)),
        Err(error) => Err(error),
    });
    damaged.filter_map(Result::transpose).collect()
}

/// Rewrites a subrepo's lost indexes, which needs no key. Returns their paths.
pub fn restore_indexes(
    storage: &dyn WritableStorage,
    repository: &Repository<'_>,
    publication: &Publication,
    snapshot: &Snapshot,
    name: &str,
) -> Result<Vec<String>> {
    let (stored, folder) = (&snapshot.subrepos[name], publication.path(name));
    let mut files: Vec<FileRef> = stored.index_files(snapshot.channel, &folder).collect();
    if matches!(stored.kind.format(), Some(Format::Wheel | Format::Image)) {
        files.extend(repository.subrepo(publication, stored)?.sidecars(&folder));
    }
    let lost = damaged_files(storage, files)?;
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let subrepo = repository.subrepo(publication, stored)?;
    let indexes = indexes_of(&subrepo)?.into_iter().map(|index| index.bytes);
    let sidecars = subrepo.records().iter().filter_map(|record| record.sidecar()).map(|(_, text)| text.into());
    let (mut batch, mut restored) = (ObjectBatch::new(storage, publication, BTreeSet::new()), Vec::new());
    for bytes in indexes.chain(sidecars) {
        let digest = Digest::of(&bytes);
        for file in lost.iter().filter(|file| file.checksum == digest.into()) {
            batch.add(file.path.clone(), digest, &bytes)?;
            restored.push(file.path.clone());
        }
    }
    batch.put().map(|()| restored)
}
