//! The channels and named snapshots that one folder or bucket has served, so that the loss of a whole one shows.
//!
//! The signed settings cannot say this, since a mirror may take only some of them.

use std::collections::BTreeSet;

use super::repository::Repository;
use super::snapshot::Publication;
use crate::model::{Result, limits};
use crate::store::{Storage, WritableStorage};

pub(super) const PATH: &str = ".areas";

pub(super) fn load(storage: &dyn Storage) -> Result<BTreeSet<Publication>> {
    let text = storage.read(PATH, &limits::RELEASE_FILE)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&text).lines().filter_map(|line| line.trim().parse().ok()).collect())
}

/// The caller holds the site's lock, and has written the publication's head.
pub fn add(storage: &dyn WritableStorage, repository: &Repository<'_>, publication: &Publication) -> Result<()> {
    let listed = load(storage)?;
    if listed.contains(publication) {
        return Ok(());
    }
    // Earlier releases kept no list, and a deleted snapshot leaves it.
    let mut publications = BTreeSet::from([publication.clone()]);
    for other in repository.publications() {
        if listed.contains(&other) || listed.is_empty() && repository.marker(&other)?.is_some() {
            publications.insert(other);
        }
    }
    storage
        .replace(PATH, String::from_iter(publications.iter().map(|publication| format!("{publication}\n"))).as_bytes())
}
