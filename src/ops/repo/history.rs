//! A channel's snapshots, and the difference between two states.

use jiff::Timestamp;
use serde::Serialize;

use super::Entry;
use crate::model::{Channel, Error, Result};
use crate::ops::context::GlobalContext;
use crate::repo::state::{Publication, Repository, Snapshot};
use crate::store;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Step {
    /// A channel, or `snapshots/<name>`.
    pub channel: String,
    pub id: u64,
    pub time: Timestamp,
    pub action: String,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct History {
    pub snapshots: Vec<Step>,
}

pub fn history(context: &GlobalContext<'_>, publication: Option<Publication>, limit: usize) -> Result<History> {
    let storage = store::open_storage(&context.out())?;
    let repository = Repository::open(&*storage, None)?;
    let publications: Vec<Publication> = publication.map_or_else(
        || repository.heads().map(|heads| heads.into_keys().collect()),
        |publication| Ok(vec![publication]),
    )?;
    let mut snapshots = Vec::new();
    for publication in &publications {
        for snapshot in repository.history(publication)?.take(limit) {
            let Snapshot { id, time, action, .. } = snapshot?;
            snapshots.push(Step { channel: publication.to_string(), id, time, action });
        }
    }
    Ok(History { snapshots })
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Difference {
    pub from: String,
    pub to: String,
    pub added: Vec<Entry>,
    pub removed: Vec<Entry>,
}

/// Each state is an id in `channel`, another channel, `channel@id`, or a named snapshot.
/// With no `to`, it is the channel as it is; with no `from`, the state before that.
pub fn diff(context: &GlobalContext<'_>, channel: Channel, from: Option<&str>, to: Option<&str>) -> Result<Difference> {
    let storage = store::open_storage(&context.out())?;
    let repository = Repository::open(&*storage, None)?;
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
        let snapshot = id
            .transpose()?
            .map_or_else(|| Ok(repository.required_head(&publication)?.1), |id| find(&repository, &publication, id))?;
        Ok((publication, snapshot))
    };
    let (new_publication, new) = state(to.unwrap_or(channel.name()))?;
    let old = match from {
        Some(typed) => Some(state(typed)?),
        None => new
            .parent
            .map(|parent| repository.snapshot(&new_publication, parent))
            .transpose()?
            .map(|old| (new_publication.clone(), old)),
    };
    let old_subrepos =
        old.as_ref().map(|(publication, old)| repository.subrepos(publication, old)).transpose()?.unwrap_or_default();
    let (old_publication, old_id) =
        old.map_or((new_publication.clone(), 0), |(publication, old)| (publication, old.id));
    let new_subrepos = repository.subrepos(&new_publication, &new)?;
    Ok(Difference {
        from: format!("{old_publication}@{old_id}"),
        to: format!("{new_publication}@{}", new.id),
        added: Entry::only_in(&new_publication, &new_subrepos, &old_subrepos),
        removed: Entry::only_in(&old_publication, &old_subrepos, &new_subrepos),
    })
}

pub(super) fn find(repository: &Repository<'_>, publication: &Publication, id: u64) -> Result<Snapshot> {
    let found = repository
        .history(publication)?
        .find(|snapshot| snapshot.as_ref().map_or(true, |snapshot| snapshot.id <= id))
        .transpose()?;
    found.filter(|snapshot| snapshot.id == id).ok_or_else(|| {
        Error::input(format!("`{publication}` has no snapshot {id}"))
            .help(format!("`rockpkg repo history --channel {publication}` shows those that it has"))
    })
}
