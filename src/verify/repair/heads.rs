//! Signs a lost head again.
//!
//! Objects are not signed, and whoever can write to the folder could have put one there. So a
//! snapshot is taken only if the signed release files list all that is in it.

use std::cmp::Reverse;

use crate::model::{Digest, Result, path, unless_damaged};
use crate::repo::index::{ServedSubrepo, indexes_of};
use crate::repo::{Publication, Publisher, Snapshot};

impl Publisher<'_> {
    /// Returns the paths of the restored heads.
    pub fn restore_heads(&self) -> Result<Vec<String>> {
        let mut restored = Vec::new();
        for publication in self.repository.publications() {
            if unless_damaged(self.repository.head_digest(&publication))?.flatten().is_none()
                && let Some((digest, snapshot)) = self.served_snapshot(&publication)?
            {
                self.storage.replace(&publication.head_path(), &self.signed_head(&publication, digest, &snapshot)?)?;
                restored.push(publication.head_path());
            }
        }
        Ok(restored)
    }

    /// The newest snapshot among the publication's objects that clients are served.
    fn served_snapshot(&self, publication: &Publication) -> Result<Option<(Digest, Snapshot)>> {
        let objects = self.storage.list(&publication.path("state/objects"))?;
        let digests = objects.iter().filter_map(|(file, _)| path::name(file).parse().ok());
        let mut snapshots: Vec<(Digest, Snapshot)> =
            digests.filter_map(|digest| Some((digest, self.repository.snapshot(publication, digest).ok()?))).collect();
        snapshots.sort_by_key(|(_, snapshot)| Reverse(snapshot.id));
        // An older one would forget what was published since, even if it lists what is served.
        let newest = snapshots.first().map(|(_, snapshot)| snapshot.id);
        let marked = self.repository.marker(publication)?.map(|marker| marker.snapshot);
        snapshots.retain(|(digest, snapshot)| marked.map_or(Some(snapshot.id) == newest, |marked| marked == *digest));
        Ok(snapshots.into_iter().find(|(_, snapshot)| self.is_signed_in_full(publication, snapshot).unwrap_or(false)))
    }

    fn is_signed_in_full(&self, publication: &Publication, snapshot: &Snapshot) -> Result<bool> {
        for (name, stored) in &snapshot.subrepos {
            let subrepo = self.repository.subrepo(publication, stored)?;
            let derived = indexes_of(&subrepo)?.into_iter().map(|index| index.file);
            let is_served =
                ServedSubrepo::read(&self.repository, publication, snapshot.channel, name, stored)?.is_current;
            // No release file lists an unindexed package.
            if !is_served || !subrepo.unindexed.is_empty() || !derived.eq(stored.indexes.iter().cloned()) {
                return Ok(false);
            }
        }
        Ok(!snapshot.subrepos.is_empty())
    }

    /// Writes and signs again the indexes and release files of every publication. Returns those that needed it.
    pub fn restore_all(&self) -> Result<Vec<String>> {
        let mut restored = Vec::new();
        for (publication, head) in self.repository.readable_heads(self.repository.publications())?.0 {
            // The checks that follow report what cannot be repaired.
            restored.extend(unless_damaged(self.restore(&publication, &head, |_| true))?.into_iter().flatten());
        }
        Ok(restored)
    }
}
