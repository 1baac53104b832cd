//! Reads a publication's earlier snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::{Digest, Error, Result, unless_damaged};
use crate::repo::state::publication::Publication;
use crate::repo::state::record::PackageRecord;
use crate::repo::state::repository::Repository;
use crate::repo::state::snapshot::Snapshot;
use crate::repo::state::subrepo::Subrepo;

impl Repository<'_> {
    /// A snapshot and those before it, each with its digest.
    pub fn ancestry<'s>(
        &'s self,
        publication: &'s Publication,
        digest: Digest,
        snapshot: Snapshot,
    ) -> impl Iterator<Item = Result<(Digest, Snapshot)>> + 's {
        let (mut first, mut parent) = (Some((digest, snapshot)), None);
        std::iter::from_fn(move || {
            let step = first
                .take()
                .map(Ok)
                .or_else(|| parent.take().map(|digest| Ok((digest, self.snapshot(publication, digest)?))))?;
            parent = step.as_ref().ok().and_then(|(_, snapshot)| snapshot.parent);
            Some(step)
        })
    }

    /// Those of `head`'s history that have not expired, from the newest back.
    pub fn unexpired<'s>(
        &'s self,
        publication: &'s Publication,
        (digest, head): (Digest, Snapshot),
    ) -> impl Iterator<Item = Result<Snapshot>> + 's {
        let (expired, mut ancestry) = (head.expired.clone(), self.ancestry(publication, digest, head));
        std::iter::from_fn(move || {
            loop {
                match ancestry.next()? {
                    Ok((_, snapshot)) if expired.contains_all_up_to(snapshot.id) => return None,
                    Ok((_, snapshot)) if expired.contains(snapshot.id) => {}
                    step => return Some(step.map(|(_, snapshot)| snapshot)),
                }
            }
        })
    }

    /// The objects that list the packages of those snapshots.
    pub fn unexpired_objects(&self, publication: &Publication, head: (Digest, Snapshot)) -> Result<BTreeSet<Digest>> {
        let mut objects = BTreeSet::new();
        for snapshot in self.unexpired(publication, head) {
            objects.extend(snapshot?.objects());
        }
        Ok(objects)
    }

    /// The snapshots that clients may have been served within `grace`, from the newest back.
    pub fn recently_served(&self, publication: &Publication, grace: Duration) -> Result<Vec<Snapshot>> {
        let ((digest, head), now) = (self.required_head(publication)?, Timestamp::now());
        let mut published =
            self.marker(publication)?.filter(|marker| marker.snapshot == digest).map(|marker| marker.time);
        let (mut recent, mut served_until) = (Vec::new(), now);
        let mut ancestry = self.ancestry(publication, digest, head);
        while served_until > now - grace
            && let Some((_, snapshot)) = ancestry.next().transpose()?
        {
            // If this snapshot's release files never appeared, its parent was served in its place.
            served_until = published.unwrap_or(served_until);
            published = snapshot.parent_published;
            recent.push(snapshot);
        }
        Ok(recent)
    }

    /// Refuses one that has expired.
    pub fn snapshot_by_id(&self, publication: &Publication, id: u64) -> Result<Snapshot> {
        let (digest, head) = self.required_head(publication)?;
        let help = format!("`rockpkg repo history --channel {publication}` shows those that it has");
        if head.expired.contains(id) {
            let message =
                format!("snapshot {id} of `{publication}` can no longer be restored or compared: it has expired");
            return Err(Error::job(message).help(format!("a prune deletes old files; {help}")));
        }
        let mut history = self.ancestry(publication, digest, head);
        let found = history.find(|step| step.as_ref().map_or(true, |(_, snapshot)| snapshot.id <= id)).transpose()?;
        let found = found.map(|(_, snapshot)| snapshot).filter(|snapshot| snapshot.id == id);
        found.ok_or_else(|| Error::input(format!("`{publication}` has no snapshot {id}")).help(help))
    }

    /// Whether each package of an earlier snapshot is among these. Damaged objects count as if one were not.
    pub fn has_all_of(
        &self,
        publication: &Publication,
        earlier: &Snapshot,
        now: &BTreeMap<String, Subrepo>,
    ) -> Result<bool> {
        for (name, stored) in &earlier.subrepos {
            let is_there = |record: &Arc<PackageRecord>| now.get(name).and_then(|now| now.get(&record.path)).is_some();
            for &digest in &stored.records {
                let run = unless_damaged(self.run(publication, digest, &self.records))?;
                if !run.is_some_and(|run| run.iter().all(is_there)) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Shows `visit` the records that a subrepo has had, from the newest back, while it returns true. Only one object
    /// is in memory at a time, and damaged ones are passed over.
    pub fn visit_past_records(
        &self,
        publication: &Publication,
        subrepo: &str,
        mut visit: impl FnMut(&PackageRecord) -> Result<bool>,
    ) -> Result<()> {
        let mut seen = BTreeSet::new();
        for snapshot in self.unexpired(publication, self.required_head(publication)?) {
            let stored = unless_damaged(snapshot)?.and_then(|mut snapshot| snapshot.subrepos.remove(subrepo));
            for digest in stored.into_iter().flat_map(|stored| stored.records).filter(|digest| seen.insert(*digest)) {
                let run =
                    self.object(publication, digest, |json| Ok(serde_json::from_slice::<Vec<PackageRecord>>(json)?));
                for record in unless_damaged(run)?.iter().flatten() {
                    if !visit(record)? {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }
}
