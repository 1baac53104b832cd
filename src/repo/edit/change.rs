//! Commits a draft, and reports what it changed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::model::{Channel, Digest, Result, Target};
use crate::repo::publish::{Draft, Garbage, Publisher};
use crate::repo::resolve::UnindexedVersion;
use crate::repo::state::{
    AdditionalMetadata, ImageSummary, PackageRecord, Publication, Repository, Snapshot, Subrepo, package_subrepos,
};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PackageEntry {
    /// A channel, or `snapshots/<name>`.
    pub channel: String,
    pub distro: String,
    pub name: String,
    pub version: String,
    pub arch: String,
    pub format: &'static str,
    pub target: Option<Target>,
    pub path: String,
    pub size: u64,
    pub sha256: Digest,
    pub added: Timestamp,
    pub indexed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageSummary>,
}

impl PackageEntry {
    pub(super) fn new(publication: &Publication, distro: &str, subrepo: &Subrepo, record: &PackageRecord) -> Self {
        Self {
            channel: publication.to_string(),
            distro: distro.into(),
            name: record.identity.name.clone(),
            version: record.identity.version.clone(),
            arch: record.identity.arch.clone(),
            format: subrepo.kind.format_name(),
            target: record.target(),
            path: publication.path(&format!("{distro}/{}", record.path)),
            size: record.size,
            sha256: record.sha256,
            added: Timestamp::from_second(record.added).unwrap_or_default(),
            indexed: !subrepo.unindexed.contains(&record.path),
            image: ImageSummary::of(record),
        }
    }

    /// The records of `subrepos` that `others` lack.
    pub(super) fn only_in(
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

/// The modules, advisories and groups that came, changed or went.
pub(super) fn changed_metadata(
    before: &BTreeMap<String, Subrepo>,
    after: &BTreeMap<String, Subrepo>,
) -> BTreeSet<String> {
    let none = AdditionalMetadata::default();
    let differences = |name: &String| {
        let [old, new] =
            [before, after].map(|subrepos| subrepos.get(name).map_or(&none, |subrepo| &subrepo.additional));
        old.differences(new)
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().flat_map(differences).collect()
}

/// What a job did to one channel.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ChannelChange {
    pub channel: String,
    pub dry_run: bool,
    /// The id of the new snapshot, or `None` if there is none.
    pub snapshot: Option<u64>,
    pub added: Vec<PackageEntry>,
    pub removed: Vec<PackageEntry>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub changed_metadata: BTreeSet<String>,
    #[serde(rename = "held")]
    pub unindexed: Vec<UnindexedVersion>,
    #[serde(flatten)]
    pub garbage: Option<Garbage>,
}

/// Runs a job that is not idempotent, unless an interrupted run has committed it. `request` is the digest of its arguments.
pub(super) fn once(
    publisher: &mut Publisher<'_>,
    channel: Channel,
    request: Digest,
    dry_run: bool,
    job: impl FnOnce(&Publisher<'_>) -> Result<ChannelChange>,
) -> Result<ChannelChange> {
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
fn change_of(repository: &Repository<'_>, snapshot: &Snapshot, dry_run: bool) -> Result<ChannelChange> {
    let publication = Publication::Channel(snapshot.channel);
    let parent =
        snapshot.parent.map(|parent| repository.subrepos(&publication, &repository.snapshot(&publication, parent)?));
    let (before, after) = (parent.transpose()?.unwrap_or_default(), repository.subrepos(&publication, snapshot)?);
    Ok(ChannelChange {
        channel: publication.to_string(),
        dry_run,
        snapshot: (!dry_run).then_some(snapshot.id),
        added: PackageEntry::only_in(&publication, &after, &before),
        removed: PackageEntry::only_in(&publication, &before, &after),
        changed_metadata: changed_metadata(&before, &after),
        unindexed: UnindexedVersion::of(snapshot.channel, &after),
        garbage: None,
    })
}

pub fn commit_change(
    publisher: &Publisher<'_>,
    draft: &mut Draft<'_>,
    action: &str,
    dry_run: bool,
) -> Result<ChannelChange> {
    draft.update_index();
    let stored = draft
        .before
        .iter()
        .flat_map(|(_, snapshot)| &snapshot.subrepos)
        .filter(|(name, _)| draft.subrepos.contains_key(*name));
    let before = stored
        .map(|(name, stored)| Ok((name.clone(), publisher.repository.subrepo(&draft.publication, stored)?)))
        .collect::<Result<_>>()?;
    Ok(ChannelChange {
        channel: draft.publication.to_string(),
        dry_run,
        snapshot: if dry_run { None } else { publisher.commit(draft, action)? },
        added: PackageEntry::only_in(&draft.publication, &draft.subrepos, &before),
        removed: PackageEntry::only_in(&draft.publication, &before, &draft.subrepos),
        changed_metadata: changed_metadata(&before, &draft.subrepos),
        unindexed: UnindexedVersion::of(draft.channel, &draft.subrepos),
        garbage: None,
    })
}

/// Follows `commit_change`. Every subrepo of the draft must be open.
pub fn collect_garbage(
    publisher: &Publisher<'_>,
    draft: &Draft<'_>,
    change: ChannelChange,
    grace: Duration,
) -> Result<ChannelChange> {
    let dry_run = change.dry_run;
    if draft.before.is_none() && change.snapshot.is_none() {
        return Ok(change);
    }
    let garbage =
        Garbage::find(publisher.storage, &publisher.repository, &draft.publication, dry_run.then_some(draft), grace)?;
    if !dry_run {
        publisher.storage.remove(&garbage.deleted_files)?;
    }
    Ok(ChannelChange { garbage: Some(garbage), ..change })
}
