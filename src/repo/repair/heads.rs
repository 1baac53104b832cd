//! Signs a lost head again.
//!
//! Objects are not signed, and whoever can write to the folder could have put one there. So a
//! snapshot is taken only if the signed entry points vouch for all that is in it.

use std::cmp::Reverse;

use crate::model::{Digest, Result, path, unless_damaged};
use crate::repo::{Area, Publisher, Served, Snapshot, index};

impl Publisher<'_> {
    /// Returns the paths of those that were restored.
    pub fn restore_heads(&self) -> Result<Vec<String>> {
        let mut restored = Vec::new();
        for area in self.repository.areas() {
            if unless_damaged(self.repository.head_digest(&area))?.flatten().is_none()
                && let Some(digest) = self.served_snapshot(&area)?
            {
                self.site.replace(&area.head_path(), &self.signed_head(&area, digest)?)?;
                restored.push(area.head_path());
            }
        }
        Ok(restored)
    }

    /// The newest snapshot among the area's objects that clients are served.
    fn served_snapshot(&self, area: &Area) -> Result<Option<Digest>> {
        let objects = self.site.list(&area.path("state/objects"))?;
        let digests = objects.iter().filter_map(|(file, _)| path::name(file).parse().ok());
        let mut snapshots: Vec<(Digest, Snapshot)> =
            digests.filter_map(|digest| Some((digest, self.repository.snapshot(area, digest).ok()?))).collect();
        snapshots.sort_by_key(|(_, snapshot)| Reverse(snapshot.id));
        // An older one would forget what was published since, even if it lists what is served.
        let newest = snapshots.first().map(|(_, snapshot)| snapshot.id);
        let marked = self.repository.marker(area)?.map(|marker| marker.snapshot);
        snapshots.retain(|(digest, snapshot)| marked.map_or(Some(snapshot.id) == newest, |marked| marked == *digest));
        Ok(snapshots
            .into_iter()
            .find(|(_, snapshot)| self.is_vouched_for(area, snapshot).unwrap_or(false))
            .map(|(digest, _)| digest))
    }

    fn is_vouched_for(&self, area: &Area, snapshot: &Snapshot) -> Result<bool> {
        for (name, stored) in &snapshot.shelves {
            let shelf = self.repository.shelf(area, stored)?;
            let derived = index::indexes(&shelf)?.into_iter().map(|index| index.file);
            let is_served = Served::read(&self.repository, area, snapshot.channel, name, stored)?.is_current;
            // No entry point lists a package that is held back.
            if !is_served || !shelf.held.is_empty() || !derived.eq(stored.indexes.iter().cloned()) {
                return Ok(false);
            }
        }
        Ok(!snapshot.shelves.is_empty())
    }
}
