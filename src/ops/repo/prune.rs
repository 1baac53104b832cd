//! Retires old versions, and deletes the files that nothing needs any more.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Change, conclude, publishing, remove};
use crate::model::{Channel, Result, Stage, Version};
use crate::ops::Setup;
use crate::repo::{Draft, Garbage, Publisher, Record, Shelf, package_shelves};

/// A version stays if either number keeps it. With neither, every version stays.
pub struct Retention {
    pub keep: Option<usize>,
    pub keep_days: Option<u32>,
    /// How long a file stays after the last index that listed it was replaced.
    pub grace: Duration,
}

pub fn prune(setup: &Setup<'_>, channel: Channel, retention: &Retention, dry_run: bool) -> Result<Change> {
    publishing(setup, &*setup.site()?, None, &[], dry_run, |publisher| {
        let mut draft = publisher.draft(channel)?;
        publisher.repository.required_head(&draft.area)?;
        draft.open_all()?;
        for (distro, shelf) in package_shelves(&mut draft.shelves) {
            let mut doomed = retention.expired(shelf);
            shelf.spare_dependencies(&mut doomed);
            remove::take_off(shelf, &doomed).map_err(|error| error.within(distro))?;
        }
        draft.drop_unneeded_provenance();
        conclude_and_sweep(publisher, &mut draft, "prune", retention.grace, dry_run)
    })
}

/// Every shelf of the draft must be open.
pub(in crate::ops) fn conclude_and_sweep(
    publisher: &Publisher<'_>,
    draft: &mut Draft<'_>,
    action: &str,
    grace: Duration,
    dry_run: bool,
) -> Result<Change> {
    let change = conclude(publisher, draft, action, dry_run)?;
    if draft.before.is_none() && change.snapshot.is_none() {
        return Ok(change);
    }
    let garbage =
        Garbage::find(publisher.site, &publisher.repository, &draft.area, dry_run.then_some(&draft.shelves), grace)?;
    if !dry_run {
        publisher.site.remove(&garbage.deleted_files)?;
    }
    Ok(Change { garbage: Some(garbage), ..change })
}

impl Retention {
    /// A name holds its series and target, so versions are counted for each name. Those that are
    /// held back do not count, or a few failed nights would push out all that can be installed.
    fn expired(&self, shelf: &Shelf) -> BTreeSet<String> {
        let mut lines = BTreeMap::<_, Vec<&Record>>::new();
        for record in shelf.records().iter().filter(|_| self.keep.is_some() || self.keep_days.is_some()) {
            let series = record.own.as_ref().map(|own| &own.series);
            lines.entry((&record.identity.name, &record.identity.arch, series)).or_default().push(record);
        }
        let oldest_kept =
            self.keep_days.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)));
        let mut expired = BTreeSet::new();
        for mut line in lines.into_values() {
            line.sort_by(|a, b| shelf.kind.format().compare(&b.identity.version, &a.identity.version));
            let mut newer = 0;
            for record in line {
                if newer >= self.keep.unwrap_or(1) && oldest_kept.is_none_or(|oldest| date_of(record) < oldest) {
                    expired.insert(record.path.clone());
                }
                newer += usize::from(!shelf.held.contains(&record.path));
            }
        }
        expired
    }
}

/// The date in a nightly or dev version, and for any other the time when it was added.
fn date_of(record: &Record) -> Timestamp {
    match Version::from_native(&record.identity.version).map(|version| version.stage) {
        Some(Stage::Dev(time) | Stage::Nightly(time)) => time,
        _ => Timestamp::from_second(record.added).unwrap_or_default(),
    }
}
