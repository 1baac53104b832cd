//! Packages that differ only in their epoch, which is no part of a file's name.
//!
//! The first to come has the usual path. Each later one lies in a folder named after its epoch.

use std::sync::Arc;

use super::{Draft, Listing, Record, apt, rpm_md};
use crate::inspect::Identity;
use crate::model::{Format, path};

/// As a number is spelled: `0` for none.
fn epoch(version: &str) -> &str {
    let digits = version.split_once(':').map(|(epoch, _)| epoch.trim_start_matches('0'));
    digits.filter(|digits| !digits.is_empty()).unwrap_or("0")
}

impl Draft<'_> {
    /// Where a deb or rpm lies on an open shelf, or would if it were added now. It is the same in every channel.
    pub fn path_of(&self, name: &str, identity: &Identity) -> Option<String> {
        let usual = match self.shelves[name].kind.format() {
            Format::Deb => apt::pool_path(identity),
            Format::Rpm => rpm_md::pool_path(identity),
            Format::Tarball | Format::Wheel => return None,
        };
        let own = epoch(&identity.version);
        let apart = format!("{}/epoch-{own}/{}", path::folder(&usual), path::name(&usual));
        let is_apart = self.in_every_channel(name).any(|(_, shelf)| {
            shelf.version_at(&apart).is_some() || shelf.version_at(&usual).is_some_and(|other| epoch(other) != own)
        });
        Some(if is_apart { apart } else { usual })
    }

    /// The record with the path that it has on this shelf.
    pub(super) fn placed(&self, name: &str, record: Arc<Record>) -> Arc<Record> {
        let Some(path) = self.path_of(name, &record.identity).filter(|path| *path != record.path) else {
            return record;
        };
        let mut moved = Record { path, ..Record::clone(&record) };
        match &mut moved.listing {
            Listing::Apt(entry) => *entry = apt::entry(entry.trim_ascii_end(), &moved.path, moved.size, moved.sha256),
            Listing::Rpm { primary, .. } => {
                *primary = primary.replacen(&rpm_md::location(&record.path), &rpm_md::location(&moved.path), 1)
            }
            Listing::Checksum | Listing::Wheel(_) => {}
        }
        moved.into()
    }
}
