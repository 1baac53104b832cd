//! Files that no state needs any more. They stay for a while, since a client may be in mid-update.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde::Serialize;

use super::draft::Draft;
use crate::model::{Result, unless_damaged};
use crate::repo::index::indexes_of;
use crate::repo::state::{Publication, Repository, Snapshot, Subrepo};
use crate::store::{FileRef, WritableStorage, headers};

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

    /// A dry run passes its uncommitted draft as `next`, with every subrepo open.
    pub fn find(
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        publication: &Publication,
        next: Option<&Draft<'_>>,
        grace: Duration,
    ) -> Result<Self> {
        let ((digest, head), recent) =
            (repository.required_head(publication)?, repository.recently_served(publication, grace)?);
        let paths = |files: Vec<FileRef>| files.into_iter().map(|file| file.path);
        let mut needed: HashSet<String> = paths(match next {
            Some(draft) => with_indexes_of(head.clone(), &draft.subrepos)?.files(publication, &draft.subrepos),
            None => head.files(publication, &repository.subrepos(publication, &head)?),
        })
        .collect();
        let mut recently_served = HashSet::new();
        if !recent.is_empty() {
            let all = with_records_of(head.clone(), &recent);
            recently_served.extend(paths(all.files(publication, &repository.subrepos(publication, &all)?)));
            recently_served.extend(recent.iter().flat_map(|snapshot| paths(snapshot.indexes(publication))));
        }

        // A mirror that read an earlier head may still be fetching that one's history.
        let (expired, earlier) = (next.map_or(&head.expired, |draft| &draft.expired), recent.last().unwrap_or(&head));
        let mut expired_objects = HashSet::new();
        for step in repository.ancestry(publication, digest, head.clone()).take_while(|_| !expired.is_empty()) {
            // The snapshots behind a damaged one may need any object.
            let Some((_, snapshot)) = unless_damaged(step)? else {
                expired_objects.clear();
                break;
            };
            let objects = Vec::from_iter(snapshot.objects().into_iter().map(|object| publication.object_path(object)));
            if !expired.contains(snapshot.id) {
                needed.extend(objects);
                continue;
            } else if !recent.is_empty() && !earlier.expired.contains(snapshot.id) {
                recently_served.extend(objects.clone());
            }
            expired_objects.extend(objects);
        }

        let (mut garbage, state) = (Self::default(), publication.path("state/"));
        for (path, size) in storage.list(&publication.to_string())? {
            let may_go = expired_objects.contains(&path) || headers::is_immutable(&path) && !path.starts_with(&state);
            if may_go && !needed.contains(&path) {
                let waits = recently_served.contains(&path);
                garbage.count(path, size, waits);
            }
        }
        Ok(garbage)
    }
}

/// The head with the records of these snapshots too. They share most of their objects, which are then read once.
fn with_records_of(mut head: Snapshot, others: &[Snapshot]) -> Snapshot {
    for other in others.iter().filter(|other| !head.expired.contains(other.id)) {
        for (name, stored) in &other.subrepos {
            head.subrepos.entry(name.clone()).or_insert_with(|| stored.clone()).records.extend(&stored.records);
        }
    }
    for stored in head.subrepos.values_mut() {
        stored.records.sort_unstable();
        stored.records.dedup();
    }
    head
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
