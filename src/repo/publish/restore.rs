//! Writes again the files that follow from the state and are lost or damaged.

use std::collections::BTreeSet;

use super::batch::Batch;
use super::publisher::Publisher;
use crate::model::{Digest, Result, wording};
use crate::repo::index;
use crate::repo::index::ServedSubrepo;
use crate::repo::state::{Publication, Repository, Snapshot, StoredSubrepo, SubrepoKind};
use crate::site::files;
use crate::store::{FileRef, WritableStorage};
use crate::sys::parallel::transfers;

/// Those of the files that are not as promised. A fault in reading is an error, not damage.
pub fn unsound(storage: &dyn WritableStorage, files: Vec<FileRef>) -> Result<Vec<FileRef>> {
    let checks = transfers(&files, |file| file.check(storage));
    let damaged = files.into_iter().zip(checks).map(|(file, check)| match check {
        Ok(()) => Ok(None),
        Err(error) if error.is_damage => Ok(Some(file)),
        Err(error) => Err(error),
    });
    damaged.filter_map(Result::transpose).collect()
}

/// Needs no key. Returns their paths.
pub fn restore_indexes(
    storage: &dyn WritableStorage,
    repository: &Repository<'_>,
    publication: &Publication,
    snapshot: &Snapshot,
    name: &str,
) -> Result<Vec<String>> {
    let (stored, folder) = (&snapshot.subrepos[name], publication.path(name));
    let mut files: Vec<FileRef> = stored.index_files(snapshot.channel, &folder).collect();
    if stored.kind == SubrepoKind::Pip {
        files.extend(repository.subrepo(publication, stored)?.companions(&folder));
    }
    let lost = unsound(storage, files)?;
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let subrepo = repository.subrepo(publication, stored)?;
    let indexes = index::indexes(&subrepo)?.into_iter().map(|index| index.bytes);
    let companions = subrepo.records().iter().filter_map(|record| record.companion()).map(|(_, text)| text.into());
    let (mut batch, mut restored) = (Batch::new(storage, publication, BTreeSet::new()), Vec::new());
    for bytes in indexes.chain(companions) {
        let digest = Digest::of(&bytes);
        for file in lost.iter().filter(|file| file.checksum == digest.into()) {
            batch.add(file.path.clone(), digest, &bytes)?;
            restored.push(file.path.clone());
        }
    }
    batch.put().map(|()| restored)
}

impl Publisher<'_> {
    /// For these subrepos of a publication whose head is published. Returns what was restored.
    pub fn restore(
        &self,
        publication: &Publication,
        (digest, snapshot): &(Digest, Snapshot),
        is_wanted: impl Fn(&String) -> bool,
    ) -> Result<Vec<String>> {
        let subrepos: Vec<_> = snapshot.subrepos.iter().filter(|(name, _)| is_wanted(name)).collect();
        let mut restored = Vec::new();
        for (name, _) in &subrepos {
            restored.extend(restore_indexes(self.storage, &self.repository, publication, snapshot, name)?);
        }
        let is_served = |(name, stored): &(&String, &StoredSubrepo)| {
            let served = ServedSubrepo::read(&self.repository, publication, snapshot.channel, name, stored);
            served.is_ok_and(|served| {
                served.is_current && unsound(self.storage, served.plain_indexes()).is_ok_and(|lost| lost.is_empty())
            })
        };
        let unserved = subrepos.iter().zip(transfers(&subrepos, is_served)).filter(|(_, is_served)| !is_served);
        let unserved: BTreeSet<String> = unserved.map(|((name, _), _)| (*name).clone()).collect();
        let missing = files::missing_files(&self.repository, publication, snapshot)?;
        if !(unserved.is_empty() && missing.is_empty()) {
            self.publish_release_files(publication, *digest, snapshot, Some(&unserved))?;
        }
        restored.extend(
            unserved.iter().map(|name| format!("the signed entry points of {}", publication.path(name))).chain(missing),
        );
        Ok(restored)
    }

    pub(super) fn tell_restored(&self, restored: &[String]) {
        if !restored.is_empty() {
            self.progress.note(&format!("restored what was lost or damaged: {}", wording::some_of(restored, 6)));
        }
    }
}
