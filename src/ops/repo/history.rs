//! A channel's snapshots, and the difference between two states.

use jiff::Timestamp;
use serde::Serialize;

use super::Entry;
use crate::model::{Channel, Error, Result};
use crate::ops::Setup;
use crate::repo::{Area, Repository, Snapshot};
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

pub fn history(setup: &Setup<'_>, area: Option<Area>, limit: usize) -> Result<History> {
    let place = store::open_readable(&setup.out())?;
    let repository = Repository::open(&*place, None)?;
    let areas: Vec<Area> =
        area.map_or_else(|| repository.heads().map(|heads| heads.into_keys().collect()), |area| Ok(vec![area]))?;
    let mut snapshots = Vec::new();
    for area in &areas {
        for snapshot in repository.history(area)?.take(limit) {
            let Snapshot { id, time, action, .. } = snapshot?;
            snapshots.push(Step { channel: area.to_string(), id, time, action });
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
pub fn diff(setup: &Setup<'_>, channel: Channel, from: Option<&str>, to: Option<&str>) -> Result<Difference> {
    let place = store::open_readable(&setup.out())?;
    let repository = Repository::open(&*place, None)?;
    let state = |typed: &str| -> Result<(Area, Snapshot)> {
        let (area, id) = match typed.split_once('@') {
            Some((area, id)) => (area.parse()?, Some(id)),
            None if typed.parse::<u64>().is_ok() => (Area::Channel(channel), Some(typed)),
            None => (typed.parse()?, None),
        };
        let id = id.map(|id| {
            id.parse().map_err(|_| {
                Error::input(format!("`{id}` is not a snapshot's id")).help("`rockpkg repo history` shows them")
            })
        });
        let snapshot = id
            .transpose()?
            .map_or_else(|| Ok(repository.required_head(&area)?.1), |id| find(&repository, &area, id))?;
        Ok((area, snapshot))
    };
    let (new_area, new) = state(to.unwrap_or(channel.name()))?;
    let old = match from {
        Some(typed) => Some(state(typed)?),
        None => new
            .parent
            .map(|parent| repository.snapshot(&new_area, parent))
            .transpose()?
            .map(|old| (new_area.clone(), old)),
    };
    let old_shelves = old.as_ref().map(|(area, old)| repository.shelves(area, old)).transpose()?.unwrap_or_default();
    let (old_area, old_id) = old.map_or((new_area.clone(), 0), |(area, old)| (area, old.id));
    let new_shelves = repository.shelves(&new_area, &new)?;
    Ok(Difference {
        from: format!("{old_area}@{old_id}"),
        to: format!("{new_area}@{}", new.id),
        added: Entry::only_in(&new_area, &new_shelves, &old_shelves),
        removed: Entry::only_in(&old_area, &old_shelves, &new_shelves),
    })
}

pub(super) fn find(repository: &Repository<'_>, area: &Area, id: u64) -> Result<Snapshot> {
    let found = repository
        .history(area)?
        .find(|snapshot| snapshot.as_ref().map_or(true, |snapshot| snapshot.id <= id))
        .transpose()?;
    found.filter(|snapshot| snapshot.id == id).ok_or_else(|| {
        Error::input(format!("`{area}` has no snapshot {id}"))
            .help(format!("`rockpkg repo history --channel {area}` shows those that it has"))
    })
}
