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

use super::context::GlobalContext;
use super::{keyring, keys};
use crate::model::{Channel, Digest, Format, Result, Target};
use crate::repo::UnindexedVersion;
use crate::repo::provenance::package_subrepos;
use crate::repo::publish::{Draft, Garbage, Publisher};
use crate::repo::state::{Naming, PackageRecord, Publication, Repository, Snapshot, Subrepo};
use crate::sign::Signer;
use crate::store::{Storage, Upload, WritableStorage};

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
    fn new(publication: &Publication, distro: &str, subrepo: &Subrepo, record: &PackageRecord) -> Self {
        Self {
            channel: publication.to_string(),
            distro: distro.into(),
            name: record.identity.name.clone(),
            version: record.identity.version.clone(),
            arch: record.identity.arch.clone(),
            format: subrepo.kind.format(),
            target: record.target(),
            path: publication.path(&format!("{distro}/{}", record.path)),
            size: record.size,
            sha256: record.sha256,
            added: Timestamp::from_second(record.added).unwrap_or_default(),
            indexed: !subrepo.unindexed.contains(&record.path),
        }
    }

    /// The records of `shelves` that `others` lack.
    fn only_in(
        publication: &Publication,
        subrepos: &BTreeMap<String, Subrepo>,
        others: &BTreeMap<String, Subrepo>,
    ) -> Vec<Self> {
        let mut entries = Vec::new();
        for (name, subrepo) in package_subrepos(subrepos) {
            let is_in_other = |record: &PackageRecord| {
                others
                    .get(name)
                    .and_then(|other| other.get(&record.path))
                    .is_some_and(|other| other.content == record.content)
            };
            entries.extend(
                subrepo
                    .records()
                    .iter()
                    .filter(|record| !is_in_other(record))
                    .map(|record| Self::new(publication, name, subrepo, record)),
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
    pub unindexed: Vec<UnindexedVersion>,
    #[serde(flatten)]
    pub garbage: Option<Garbage>,
}

/// Runs a job as the only writer of a repository, which must be there unless `naming` is given.
pub fn publishing<T>(
    context: &GlobalContext<'_>,
    storage: &dyn WritableStorage,
    naming: Option<&Naming>,
    distros: &[String],
    dry_run: bool,
    job: impl FnOnce(&mut Publisher<'_>) -> Result<T>,
) -> Result<T> {
    let found =
        Repository::claimed_settings(storage)?.map(|settings| Naming { name: settings.name, origin: settings.origin });
    let naming = found.as_ref().or(naming).ok_or_else(|| Repository::absent(storage))?;
    let signer = keys::signer(context, storage, distros)?;
    let mut publisher = open_publisher(context, storage, &signer, naming)?;
    recover(context, &mut publisher, dry_run)?;
    job(&mut publisher)
}

pub(super) fn open_publisher<'a>(
    context: &GlobalContext<'a>,
    storage: &'a dyn WritableStorage,
    signer: &'a Signer,
    naming: &Naming,
) -> Result<Publisher<'a>> {
    Publisher::lock(storage, signer, naming, context.base_url.as_deref(), context.progress)?.if_its_signer()
}

/// Finishes whatever an earlier command left half done.
pub(super) fn recover(context: &GlobalContext<'_>, publisher: &mut Publisher<'_>, dry_run: bool) -> Result<()> {
    publisher.recover(dry_run)?;
    match publisher.journal().announces_key && !dry_run {
        true if publisher.repository.settings.next_signer.is_some() => keyring::publish(context, publisher),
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
    let publication = Publication::Channel(snapshot.channel);
    let parent =
        snapshot.parent.map(|parent| repository.subrepos(&publication, &repository.snapshot(&publication, parent)?));
    let (before, after) = (parent.transpose()?.unwrap_or_default(), repository.subrepos(&publication, snapshot)?);
    Ok(Change {
        channel: publication.to_string(),
        dry_run,
        snapshot: (!dry_run).then_some(snapshot.id),
        added: Entry::only_in(&publication, &after, &before),
        removed: Entry::only_in(&publication, &before, &after),
        unindexed: UnindexedVersion::of(snapshot.channel, &after),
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
        .flat_map(|(_, snapshot)| &snapshot.subrepos)
        .filter(|(name, _)| draft.subrepos.contains_key(*name));
    let before = stored
        .map(|(name, stored)| Ok((name.clone(), publisher.repository.subrepo(&draft.publication, stored)?)))
        .collect::<Result<_>>()?;
    Ok(Change {
        channel: draft.publication.to_string(),
        dry_run,
        snapshot: if dry_run { None } else { publisher.commit(draft, action)? },
        added: Entry::only_in(&draft.publication, &draft.subrepos, &before),
        removed: Entry::only_in(&draft.publication, &before, &draft.subrepos),
        unindexed: UnindexedVersion::of(draft.channel, &draft.subrepos),
        garbage: None,
    })
}

/// Gives a draft records whose files lie on the same subrepo of `from`.
struct Relisting<'a> {
    storage: &'a dyn Storage,
    from: &'a Publication,
    checked: HashSet<Digest>,
}

impl<'a> Relisting<'a> {
    fn new(storage: &'a dyn Storage, from: &'a Publication) -> Self {
        Self { storage, from, checked: HashSet::new() }
    }

    /// A file in a folder is read once, so that damage does not spread. A bucket's is not downloaded.
    fn add(&mut self, draft: &mut Draft<'_>, name: &str, record: &Arc<PackageRecord>) -> Result<()> {
        let path = self.from.path(&format!("{name}/{}", record.path));
        if draft.add(name, record.clone(), Upload::Published(path.clone()))? {
            match self.storage.local_path(&path).is_some() && self.checked.insert(record.sha256) {
                true => record.file_ref(path).check(self.storage)?,
                false => drop(self.storage.open_required(&path)?),
            }
        }
        Ok(())
    }
}
