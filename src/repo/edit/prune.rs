//! Retires old versions, and deletes the files that nothing needs any more.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::change::{ChannelChange, collect_garbage, commit_change};
use crate::model::{Channel, ReleaseStage, Result, Version, unless_damaged};
use crate::repo::publish::{Draft, Publisher};
use crate::repo::resolve::remove_checked;
use crate::repo::state::{PackageRecord, Repository, Subrepo, package_subrepos, remove_unused_provenance};

const ACTION: &str = "prune";

/// A version stays if either number keeps it. With neither, every version stays.
pub struct Retention {
    pub keep: Option<usize>,
    pub keep_days: Option<u32>,
    /// How long a file stays after the last index that listed it was replaced.
    pub grace: Duration,
}

pub fn prune(
    publisher: &Publisher<'_>,
    channel: Channel,
    retention: &Retention,
    dry_run: bool,
) -> Result<ChannelChange> {
    let mut draft = publisher.draft(channel)?;
    publisher.repository.required_head(&draft.publication)?;
    draft.open_all()?;
    let mut has_removed = false;
    for (distro, subrepo) in package_subrepos(&mut draft.subrepos) {
        let mut removed = retention.expired(subrepo);
        subrepo.spare_dependencies(&mut removed);
        has_removed |= !removed.is_empty();
        remove_checked(subrepo, &removed).map_err(|error| error.within(distro))?;
    }
    remove_unused_provenance(&mut draft.subrepos);
    if has_removed {
        draft.expired.add(retention.expired_snapshots(&publisher.repository, &draft)?);
    }
    let change = commit_change(publisher, &mut draft, ACTION, dry_run)?;
    collect_garbage(publisher, &draft, change, retention.grace)
}

impl Retention {
    /// A name includes its series and target, so versions are counted for each name and module stream. Unindexed
    /// versions do not count, or a few failed nightly builds would push out every installable one.
    fn expired(&self, subrepo: &Subrepo) -> BTreeSet<String> {
        let mut lines = BTreeMap::<_, Vec<&PackageRecord>>::new();
        let modules = subrepo.additional.modules();
        // A debug package stays for as long as the package that it describes.
        let records = subrepo.records().iter().filter(|record| record.debug().is_none());
        for record in records.filter(|_| self.keep.is_some() || self.keep_days.is_some()) {
            let series = record.built.as_ref().map(|built| &built.series);
            let stream = modules.stream_of(&record.identity);
            lines.entry((&record.identity.name, &record.identity.arch, series, stream)).or_default().push(record);
        }
        let (oldest_kept, mut expired) = (self.oldest_kept(), BTreeSet::new());
        for mut line in lines.into_values() {
            line.sort_by(|a, b| subrepo.kind.version_order().compare(&b.identity.version, &a.identity.version));
            let mut newer = 0;
            for record in line {
                if newer >= self.keep.unwrap_or(1) && oldest_kept.is_none_or(|oldest| date_of(record) < oldest) {
                    expired.insert(record.path.clone());
                }
                newer += usize::from(!subrepo.unindexed.contains(&record.path));
            }
        }
        expired
    }

    fn oldest_kept(&self) -> Option<Timestamp> {
        self.keep_days.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)))
    }

    /// The ids of the snapshots that are past both numbers and the grace period, and that no rollback could restore.
    fn expired_snapshots(&self, repository: &Repository<'_>, draft: &Draft<'_>) -> Result<Vec<u64>> {
        let (publication, oldest_kept) = (&draft.publication, self.oldest_kept());
        let oldest_served = repository.recently_served(publication, self.grace)?.last().map(|snapshot| snapshot.id);
        let (mut newer, mut expired) = (0, Vec::new());
        for snapshot in repository.unexpired(publication, repository.required_head(publication)?) {
            let Some(snapshot) = unless_damaged(snapshot)? else { break };
            let is_retained = newer < self.keep.unwrap_or(1).max(1)
                || oldest_kept.is_some_and(|oldest| snapshot.time >= oldest)
                || oldest_served.is_some_and(|oldest| snapshot.id >= oldest);
            if !is_retained && !repository.has_all_of(publication, &snapshot, &draft.subrepos)? {
                expired.push(snapshot.id);
            }
            newer += usize::from(snapshot.action != ACTION);
        }
        Ok(expired)
    }
}

/// The date of the last nightly or dev release that it is in, and for any other the time when it was added.
fn date_of(record: &PackageRecord) -> Timestamp {
    match Version::from_native(record.last_release()).map(|version| version.stage) {
        Some(ReleaseStage::Dev(time) | ReleaseStage::Nightly(time)) => time,
        _ => Timestamp::from_second(record.added).unwrap_or_default(),
    }
}
