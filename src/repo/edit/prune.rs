//! Retires old versions, and deletes the files that nothing needs any more.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::change::{ChannelChange, collect_garbage, commit_change};
use crate::model::{Channel, ReleaseStage, Result, Version};
use crate::repo::publish::Publisher;
use crate::repo::resolve::remove_checked;
use crate::repo::state::{PackageRecord, Subrepo, package_subrepos, remove_unused_provenance};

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
    for (distro, subrepo) in package_subrepos(&mut draft.subrepos) {
        let mut removed = retention.expired(subrepo);
        subrepo.spare_dependencies(&mut removed);
        remove_checked(subrepo, &removed).map_err(|error| error.within(distro))?;
    }
    remove_unused_provenance(&mut draft.subrepos);
    let change = commit_change(publisher, &mut draft, "prune", dry_run)?;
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
        let oldest_kept =
            self.keep_days.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)));
        let mut expired = BTreeSet::new();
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
}

/// The date in a nightly or dev version, and for any other the time when it was added.
fn date_of(record: &PackageRecord) -> Timestamp {
    match Version::from_native(&record.identity.version).map(|version| version.stage) {
        Some(ReleaseStage::Dev(time) | ReleaseStage::Nightly(time)) => time,
        _ => Timestamp::from_second(record.added).unwrap_or_default(),
    }
}
