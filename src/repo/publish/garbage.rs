//! Files that no state needs any more. They stay for a while, since a client may be in mid-update.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::model::Result;
use crate::repo::index::indexes_of;
use crate::repo::state::{Publication, Repository, Snapshot, Subrepo};
use crate::store::{WritableStorage, headers};

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Garbage {
    pub deleted_files: Vec<String>,
    pub deleted_bytes: u64,
    /// Superseded files that are still in their grace period.
    pub waiting_files: usize,
    pub waiting_bytes: u64,
}

impl Garbage {
    pub fn count(&mut self, path: String, size: u64, waits: bool) {
        if waits {
            self.waiting_files += 1;
            self.waiting_bytes += size;
        } else {
            self.deleted_files.push(path);
            self.deleted_bytes += size;
        }
    }

    /// Adds all that is left of a named snapshot that was deleted.
    pub fn add_named(&mut self, storage: &dyn WritableStorage, name: &str) -> Result<()> {
        let files = storage.list(&Publication::Named(name.into()).to_string())?;
        files.into_iter().for_each(|(path, size)| self.count(path, size, false));
        Ok(())
    }

    /// A dry run passes its uncommitted subrepos as `next`.
    pub fn find(
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        publication: &Publication,
        next: Option<&BTreeMap<String, Subrepo>>,
        grace: Duration,
    ) -> Result<Self> {
        let ((digest, head), now) = (repository.required_head(publication)?, Timestamp::now());
        let paths = |snapshot: &Snapshot, subrepos: &BTreeMap<String, Subrepo>| {
            snapshot.files(publication, subrepos).into_iter().map(|file| file.path)
        };
        let needed: HashSet<String> = match next {
            Some(subrepos) => paths(&with_indexes_of(head, subrepos)?, subrepos).collect(),
            None => paths(&head, &repository.subrepos(publication, &head)?).collect(),
        };

        let (mut recently_served, mut served_until) = (HashSet::new(), now);
        let mut published =
            repository.marker(publication)?.filter(|marker| marker.snapshot == digest).map(|marker| marker.time);
        for snapshot in repository.history(publication)? {
            if grace.is_zero() || served_until <= now - grace {
                break;
            }
            let snapshot = snapshot?;
            recently_served.extend(paths(&snapshot, &repository.subrepos(publication, &snapshot)?));
            // If this snapshot's release files never appeared, its parent was served in its place.
            served_until = published.unwrap_or(served_until);
            published = snapshot.parent_published;
        }

        let (mut garbage, state) = (Self::default(), publication.path("state/"));
        for (path, size) in storage.list(&publication.to_string())? {
            if headers::is_immutable(&path) && !path.starts_with(&state) && !needed.contains(&path) {
                let waits = recently_served.contains(&path);
                garbage.count(path, size, waits);
            }
        }
        Ok(garbage)
    }
}

/// The snapshot with the indexes that these subrepos would get.
fn with_indexes_of(mut snapshot: Snapshot, subrepos: &BTreeMap<String, Subrepo>) -> Result<Snapshot> {
    for (name, subrepo) in subrepos {
        if let Some(stored) = snapshot.subrepos.get_mut(name) {
            stored.indexes = indexes_of(subrepo)?.into_iter().map(|index| index.file).collect();
        }
    }
    Ok(snapshot)
}
