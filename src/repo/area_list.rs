//! The channels and named snapshots that one folder or bucket has served, so that the loss of a whole one shows.
//!
//! The signed settings cannot say this, since a mirror may take only some of them.

use std::collections::BTreeSet;

use super::{Area, Repository};
use crate::model::{Result, limits};
use crate::store::{Readable, Site};

pub(super) const PATH: &str = ".areas";

pub(super) fn load(place: &dyn Readable) -> Result<BTreeSet<Area>> {
    let text = place.read(PATH, &limits::ENTRY_POINT)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&text).lines().filter_map(|line| line.trim().parse().ok()).collect())
}

/// The caller holds the site's lock, and has written the area's head.
pub(super) fn add(site: &dyn Site, repository: &Repository<'_>, area: &Area) -> Result<()> {
    let listed = load(site)?;
    if listed.contains(area) {
        return Ok(());
    }
    // Earlier releases kept no list, and a deleted snapshot leaves it.
    let mut areas = BTreeSet::from([area.clone()]);
    for other in repository.areas() {
        if listed.contains(&other) || listed.is_empty() && repository.marker(&other)?.is_some() {
            areas.insert(other);
        }
    }
    site.replace(PATH, String::from_iter(areas.iter().map(|area| format!("{area}\n"))).as_bytes())
}
