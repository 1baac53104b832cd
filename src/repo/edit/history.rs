//! A channel's snapshots, and the difference between two states.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::change::{PackageEntry, changed_metadata};
use crate::model::{Channel, Error, Result};
use crate::repo::state::{Publication, Repository, Snapshot};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct HistoryEntry {
    /// A channel, or `snapshots/<name>`.
    pub channel: String,
    pub id: u64,
    pub time: Timestamp,
    pub action: String,
    /// A prune has dropped its list of packages.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub expired: bool,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct History {
    pub snapshots: Vec<HistoryEntry>,
}

pub fn history(repository: &Repository<'_>, publication: Option<Publication>, limit: usize) -> Result<History> {
    let publications: Vec<Publication> = publication.map_or_else(
        || repository.heads().map(|heads| heads.into_keys().collect()),
        |publication| Ok(vec![publication]),
    )?;
    let mut snapshots = Vec::new();
    for publication in &publications {
        let (digest, head) = repository.required_head(publication)?;
        for step in repository.ancestry(publication, digest, head.clone()).take(limit) {
            let (_, Snapshot { id, time, action, .. }) = step?;
            let (channel, expired) = (publication.to_string(), head.expired.contains(id));
            snapshots.push(HistoryEntry { channel, id, time, action, expired });
        }
    }
    Ok(History { snapshots })
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct SnapshotDiff {
    pub from: String,
    pub to: String,
    pub added: Vec<PackageEntry>,
    pub removed: Vec<PackageEntry>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub changed_metadata: BTreeSet<String>,
}

/// Each state is an id in `channel`, another channel, `channel@id`, or a named snapshot.
/// With no `to`, it is the channel as it is; with no `from`, the state before that.
pub fn diff(
    repository: &Repository<'_>,
    channel: Channel,
    from: Option<&str>,
    to: Option<&str>,
) -> Result<SnapshotDiff> {
    let state = |typed: &str| -> Result<(Publication, Snapshot)> {
        let (publication, id) = match typed.split_once('@') {
            Some((publication, id)) => (publication.parse()?, Some(id)),
            None if typed.parse::<u64>().is_ok() => (Publication::Channel(channel), Some(typed)),
            None => (typed.parse()?, None),
        };
        let id = id.map(|id| {
            id.parse().map_err(|_| {
                Error::input(format!("`{id}` is not a snapshot's id")).help("`rockpkg repo history` shows them")
            })
        });
        let snapshot = id.transpose()?.map_or_else(
            || Ok(repository.required_head(&publication)?.1),
            |id| repository.snapshot_by_id(&publication, id),
        )?;
        Ok((publication, snapshot))
    };
    let (new_publication, new) = state(to.unwrap_or(channel.name()))?;
    let old = match from {
        Some(typed) => Some(state(typed)?),
        None => new
            .parent
            .map(|_| repository.snapshot_by_id(&new_publication, new.id - 1))
            .transpose()?
            .map(|old| (new_publication.clone(), old)),
    };
    let old_subrepos =
        old.as_ref().map(|(publication, old)| repository.subrepos(publication, old)).transpose()?.unwrap_or_default();
    let (old_publication, old_id) =
        old.map_or((new_publication.clone(), 0), |(publication, old)| (publication, old.id));
    let new_subrepos = repository.subrepos(&new_publication, &new)?;
    Ok(SnapshotDiff {
        from: format!("{old_publication}@{old_id}"),
        to: format!("{new_publication}@{}", new.id),
        added: PackageEntry::only_in(&new_publication, &new_subrepos, &old_subrepos),
        removed: PackageEntry::only_in(&old_publication, &old_subrepos, &new_subrepos),
        changed_metadata: changed_metadata(&old_subrepos, &new_subrepos),
    })
}
