//! The jobs that keep a repository over the years. None needs a workspace.

pub mod add;
pub mod history;
pub mod list;
pub mod promote;
pub mod prune;
pub mod push;
pub mod remove;
pub mod rollback;
pub mod snapshot;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{Held, Setup, keyring, keys};
use crate::model::{Channel, Digest, Format, Result, Target};
use crate::repo::{Area, Draft, Garbage, Naming, Publisher, Record, Repository, Shelf, Snapshot, package_shelves};
use crate::sign::Signer;
use crate::store::{Readable, Site, Upload};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Entry {
    /// A channel, or `snapshots/<name>`.
    pub channel: String,
    pub distro: String,
    pub name: String,
    pub version: String,
    pub arch: String,
    pub format: Format,
    pub target: Option<Target>,
    pub path: String,
    pub size: u64,
    pub sha256: Digest,
    pub added: Timestamp,
    pub indexed: bool,
}

impl Entry {
    fn new(area: &Area, distro: &str, shelf: &Shelf, record: &Record) -> Self {
        Self {
            channel: area.to_string(),
            distro: distro.into(),
            name: record.identity.name.clone(),
            version: record.identity.version.clone(),
            arch: record.identity.arch.clone(),
            format: shelf.kind.format(),
            target: record.target(),
            path: area.path(&format!("{distro}/{}", record.path)),
            size: record.size,
            sha256: record.sha256,
            added: Timestamp::from_second(record.added).unwrap_or_default(),
            indexed: !shelf.held.contains(&record.path),
        }
    }

    /// The records of `shelves` that `others` lack.
    fn only_in(area: &Area, shelves: &BTreeMap<String, Shelf>, others: &BTreeMap<String, Shelf>) -> Vec<Self> {
        let mut entries = Vec::new();
        for (name, shelf) in package_shelves(shelves) {
            let is_in_other = |record: &Record| {
                others
                    .get(name)
                    .and_then(|other| other.get(&record.path))
                    .is_some_and(|other| other.content == record.content)
            };
            entries.extend(
                shelf
                    .records()
                    .iter()
                    .filter(|record| !is_in_other(record))
                    .map(|record| Self::new(area, name, shelf, record)),
            );
        }
        entries
    }
}

/// What a job did to one channel.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Change {
    pub channel: String,
    pub dry_run: bool,
    /// The id of the new snapshot, or `None` if there is none.
    pub snapshot: Option<u64>,
    pub added: Vec<Entry>,
    pub removed: Vec<Entry>,
    #[serde(rename = "held")]
    pub held: Vec<Held>,
    #[serde(flatten)]
    pub garbage: Option<Garbage>,
}

/// Runs a job as the only writer of a repository, which must be there unless `naming` is given.
pub(super) fn publishing<T>(
    setup: &Setup<'_>,
    site: &dyn Site,
    naming: Option<&Naming>,
    distros: &[String],
    dry_run: bool,
    job: impl FnOnce(&mut Publisher<'_>) -> Result<T>,
) -> Result<T> {
    let found =
        Repository::claimed_settings(site)?.map(|settings| Naming { name: settings.name, origin: settings.origin });
    let naming = found.as_ref().or(naming).ok_or_else(|| Repository::absent(site))?;
    let signer = keys::signer(setup, site, distros)?;
    let mut publisher = open_publisher(setup, site, &signer, naming)?;
    recover(setup, &mut publisher, dry_run)?;
    job(&mut publisher)
}

pub(super) fn open_publisher<'a>(
    setup: &Setup<'a>,
    site: &'a dyn Site,
    signer: &'a Signer,
    naming: &Naming,
) -> Result<Publisher<'a>> {
    Publisher::lock(site, signer, naming, setup.base_url.as_deref(), setup.progress)?.if_its_signer()
}

/// Finishes whatever an earlier command left half done.
pub(super) fn recover(setup: &Setup<'_>, publisher: &mut Publisher<'_>, dry_run: bool) -> Result<()> {
    publisher.recover(dry_run)?;
    match publisher.journal().announces_key && !dry_run {
        true if publisher.repository.settings.next_signer.is_some() => keyring::publish(setup, publisher),
        true => publisher.change_journal(|journal| journal.announces_key = false),
        false => Ok(()),
    }
}

/// For a job that would make a further change if it were run again after a kill. `request` stands for its arguments.
fn once(
    publisher: &mut Publisher<'_>,
    channel: Channel,
    request: Digest,
    dry_run: bool,
    job: impl FnOnce(&Publisher<'_>) -> Result<Change>,
) -> Result<Change> {
    let change = match publisher.begin_once(channel, request)? {
        Some(snapshot) => change_of(&publisher.repository, &snapshot, dry_run)?,
        None => job(publisher)?,
    };
    if !dry_run {
        publisher.end_once(|journal| _ = journal.commits.remove(channel.name()))?;
    }
    Ok(change)
}

/// What a channel's snapshot changed.
fn change_of(repository: &Repository<'_>, snapshot: &Snapshot, dry_run: bool) -> Result<Change> {
    let area = Area::Channel(snapshot.channel);
    let parent = snapshot.parent.map(|parent| repository.shelves(&area, &repository.snapshot(&area, parent)?));
    let (before, after) = (parent.transpose()?.unwrap_or_default(), repository.shelves(&area, snapshot)?);
    Ok(Change {
        channel: area.to_string(),
        dry_run,
        snapshot: (!dry_run).then_some(snapshot.id),
        added: Entry::only_in(&area, &after, &before),
        removed: Entry::only_in(&area, &before, &after),
        held: Held::of(snapshot.channel, &after),
        garbage: None,
    })
}

pub(super) fn conclude(
    publisher: &Publisher<'_>,
    draft: &mut Draft<'_>,
    action: &str,
    dry_run: bool,
) -> Result<Change> {
    draft.settle();
    let stored = draft
        .before
        .iter()
        .flat_map(|(_, snapshot)| &snapshot.shelves)
        .filter(|(name, _)| draft.shelves.contains_key(*name));
    let before = stored
        .map(|(name, stored)| Ok((name.clone(), publisher.repository.shelf(&draft.area, stored)?)))
        .collect::<Result<_>>()?;
    Ok(Change {
        channel: draft.area.to_string(),
        dry_run,
        snapshot: if dry_run { None } else { publisher.commit(draft, action)? },
        added: Entry::only_in(&draft.area, &draft.shelves, &before),
        removed: Entry::only_in(&draft.area, &before, &draft.shelves),
        held: Held::of(draft.channel, &draft.shelves),
        garbage: None,
    })
}

/// Gives a draft records whose files lie on the same shelf of `from`.
struct Relisting<'a> {
    place: &'a dyn Readable,
    from: &'a Area,
    checked: HashSet<Digest>,
}

impl<'a> Relisting<'a> {
    fn new(place: &'a dyn Readable, from: &'a Area) -> Self {
        Self { place, from, checked: HashSet::new() }
    }

    /// A file in a folder is read once, so that damage does not spread. A bucket's is not downloaded.
    fn add(&mut self, draft: &mut Draft<'_>, name: &str, record: &Arc<Record>) -> Result<()> {
        let path = self.from.path(&format!("{name}/{}", record.path));
        if draft.add(name, record.clone(), Upload::Published(path.clone()))? {
            match self.place.local_path(&path).is_some() && self.checked.insert(record.sha256) {
                true => record.promised(path).check(self.place)?,
                false => drop(self.place.open_required(&path)?),
            }
        }
        Ok(())
    }
}
