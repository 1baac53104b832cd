//! Lists what a repository holds.

use serde::Serialize;

use super::Entry;
use crate::model::Result;
use crate::ops::{Filter, Held, Query, Setup};
use crate::repo::{Area, Repository, provenance};
use crate::store;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Listing {
    pub packages: Vec<Entry>,
    #[serde(rename = "held")]
    pub held: Vec<Held>,
}

/// Of one channel or named snapshot, or of every channel.
pub fn list(setup: &Setup<'_>, area: Option<Area>, query: &Query) -> Result<Listing> {
    let place = store::open_readable(&setup.out())?;
    let repository = Repository::open(&*place, None)?;
    let heads = match area {
        Some(area) => [(area.clone(), repository.required_head(&area)?)].into(),
        None => repository.channel_heads()?,
    };
    let known = heads.values().flat_map(|(_, snapshot)| snapshot.shelves.keys());
    let filter = query.resolve(setup, Some(&repository.settings), known)?;
    let mut selected = Vec::new();
    for (area, (_, snapshot)) in &heads {
        let mut shelves = repository.shelves(area, snapshot)?;
        shelves.retain(|name, _| filter.takes_distro(name) && (name != provenance::SHELF || filter.names_distro(name)));
        selected.push((area, snapshot.channel, shelves));
    }
    let all = selected.iter().flat_map(|(_, _, shelves)| shelves);
    filter.check_targets(&Filter::cells(all.map(|(name, shelf)| (name.as_str(), shelf))))?;
    let mut listing = Listing { packages: Vec::new(), held: Vec::new() };
    for (area, channel, shelves) in selected {
        for (name, shelf) in &shelves {
            let mut records: Vec<_> = shelf.records().iter().filter(|record| filter.takes(name, record)).collect();
            records.sort_by(|a, b| {
                a.identity
                    .name
                    .cmp(&b.identity.name)
                    .then_with(|| shelf.kind.format().compare(&a.identity.version, &b.identity.version))
            });
            listing.packages.extend(records.into_iter().map(|record| Entry::new(area, name, shelf, record)));
        }
        listing.held.extend(Held::of(channel, &shelves));
    }
    Ok(listing)
}
