//! Writes again the files that follow from the state and are lost or damaged.

use std::collections::BTreeSet;

use super::batch::Batch;
use super::snapshot::StoredShelf;
use super::{Area, Publisher, Repository, Served, Snapshot, index, site};
use crate::model::{Digest, Result, wording};
use crate::store::{Promised, Site, transfers};

/// Those of the files that are not as promised. A fault in reading is an error, not damage.
pub(super) fn unsound(site: &dyn Site, files: Vec<Promised>) -> Result<Vec<Promised>> {
    let checks = transfers(&files, |file| file.check(site));
    let damaged = files.into_iter().zip(checks).map(|(file, check)| match check {
        Ok(()) => Ok(None),
        Err(error) if error.is_damage => Ok(Some(file)),
        Err(error) => Err(error),
    });
    damaged.filter_map(Result::transpose).collect()
}

/// Needs no key. Returns their paths.
pub(super) fn restore_indexes(
    site: &dyn Site,
    repository: &Repository<'_>,
    area: &Area,
    snapshot: &Snapshot,
    name: &str,
) -> Result<Vec<String>> {
    let (stored, folder) = (&snapshot.shelves[name], area.path(name));
    let mut files: Vec<Promised> = stored.index_files(snapshot.channel, &folder).collect();
    if stored.kind == super::ShelfKind::Pip {
        files.extend(repository.shelf(area, stored)?.companions(&folder));
    }
    let lost = unsound(site, files)?;
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let shelf = repository.shelf(area, stored)?;
    let indexes = index::indexes(&shelf)?.into_iter().map(|index| index.bytes);
    let companions = shelf.records().iter().filter_map(|record| record.companion()).map(|(_, text)| text.into());
    let (mut batch, mut restored) = (Batch::new(site, area, BTreeSet::new()), Vec::new());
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
    /// For these shelves of an area whose head is published. Returns what was restored.
    pub(super) fn restore(
        &self,
        area: &Area,
        (digest, snapshot): &(Digest, Snapshot),
        is_wanted: impl Fn(&String) -> bool,
    ) -> Result<Vec<String>> {
        let shelves: Vec<_> = snapshot.shelves.iter().filter(|(name, _)| is_wanted(name)).collect();
        let mut restored = Vec::new();
        for (name, _) in &shelves {
            restored.extend(restore_indexes(self.site, &self.repository, area, snapshot, name)?);
        }
        let is_served = |(name, stored): &(&String, &StoredShelf)| {
            let served = Served::read(&self.repository, area, snapshot.channel, name, stored);
            served.is_ok_and(|served| {
                served.is_current && unsound(self.site, served.plain_indexes()).is_ok_and(|lost| lost.is_empty())
            })
        };
        let unserved = shelves.iter().zip(transfers(&shelves, is_served)).filter(|(_, is_served)| !is_served);
        let unserved: BTreeSet<String> = unserved.map(|((name, _), _)| (*name).clone()).collect();
        let missing = site::missing_files(&self.repository, area, snapshot)?;
        if !(unserved.is_empty() && missing.is_empty()) {
            self.publish_entry_points(area, *digest, snapshot, Some(&unserved))?;
        }
        restored.extend(
            unserved.iter().map(|name| format!("the signed entry points of {}", area.path(name))).chain(missing),
        );
        Ok(restored)
    }

    pub(super) fn tell_restored(&self, restored: &[String]) {
        if !restored.is_empty() {
            self.progress.note(&format!("restored what was lost or damaged: {}", wording::some_of(restored, 6)));
        }
    }
}
