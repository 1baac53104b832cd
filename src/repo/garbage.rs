//! Files that no state needs any more. They stay for a while, since a client may be in mid-update.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::{Area, Repository, Shelf, Snapshot, index};
use crate::model::Result;
use crate::store::{Site, headers};

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Garbage {
    pub deleted_files: Vec<String>,
    pub deleted_bytes: u64,
    /// Superseded too lately to go yet.
    pub waiting_files: usize,
    pub waiting_bytes: u64,
}

impl Garbage {
    pub(super) fn count(&mut self, path: String, size: u64, waits: bool) {
        if waits {
            self.waiting_files += 1;
            self.waiting_bytes += size;
        } else {
            self.deleted_files.push(path);
            self.deleted_bytes += size;
        }
    }

    /// Adds all that is left of a named snapshot that was deleted.
    pub fn add_named(&mut self, site: &dyn Site, name: &str) -> Result<()> {
        let files = site.list(&Area::Named(name.into()).to_string())?;
        files.into_iter().for_each(|(path, size)| self.count(path, size, false));
        Ok(())
    }

    /// `next` holds the shelves as they are to be, while that is not yet committed.
    pub fn find(
        site: &dyn Site,
        repository: &Repository<'_>,
        area: &Area,
        next: Option<&BTreeMap<String, Shelf>>,
        grace: Duration,
    ) -> Result<Self> {
        let ((digest, head), now) = (repository.required_head(area)?, Timestamp::now());
        let paths = |snapshot: &Snapshot, shelves: &BTreeMap<String, Shelf>| {
            snapshot.files(area, shelves).into_iter().map(|file| file.path)
        };
        let needed: HashSet<String> = match next {
            Some(shelves) => paths(&with_indexes_of(head, shelves)?, shelves).collect(),
            None => paths(&head, &repository.shelves(area, &head)?).collect(),
        };

        let (mut promised, mut served_until) = (HashSet::new(), now);
        let mut published =
            repository.marker(area)?.filter(|marker| marker.snapshot == digest).map(|marker| marker.time);
        for snapshot in repository.history(area)? {
            if grace.is_zero() || served_until <= now - grace {
                break;
            }
            let snapshot = snapshot?;
            promised.extend(paths(&snapshot, &repository.shelves(area, &snapshot)?));
            // If this one's entry points never appeared, its parent was served for as long as it would have been.
            served_until = published.unwrap_or(served_until);
            published = snapshot.parent_published;
        }

        let (mut garbage, state) = (Self::default(), area.path("state/"));
        for (path, size) in site.list(&area.to_string())? {
            if headers::is_immutable(&path) && !path.starts_with(&state) && !needed.contains(&path) {
                let waits = promised.contains(&path);
                garbage.count(path, size, waits);
            }
        }
        Ok(garbage)
    }
}

/// The snapshot with the indexes that these shelves would get.
fn with_indexes_of(mut snapshot: Snapshot, shelves: &BTreeMap<String, Shelf>) -> Result<Snapshot> {
    for (name, shelf) in shelves {
        if let Some(stored) = snapshot.shelves.get_mut(name) {
            stored.indexes = index::indexes(shelf)?.into_iter().map(|index| index.file).collect();
        }
    }
    Ok(snapshot)
}
