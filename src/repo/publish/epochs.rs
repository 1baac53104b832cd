//! Packages that differ only in their epoch, which is no part of a file's name.
//!
//! The first to come has the usual path. Each later one lies in a folder named after its epoch.

use std::sync::Arc;

use super::draft::Draft;
use crate::inspect::Identity;
use crate::model::{Format, path};
use crate::repo::index::{apt, rpm_md};
use crate::repo::state::{IndexEntry, PackageRecord};

/// As a number is spelled: `0` for none.
fn epoch(version: &str) -> &str {
    let digits = version.split_once(':').map(|(epoch, _)| epoch.trim_start_matches('0'));
    digits.filter(|digits| !digits.is_empty()).unwrap_or("0")
}

impl Draft<'_> {
    /// Where a deb or rpm lies on an open subrepo, or would if it were added now. It is the same in every channel.
    pub fn path_of(&self, name: &str, identity: &Identity) -> Option<String> {
        let usual = match self.subrepos[name].kind.format() {
            Format::Deb => apt::pool_path(identity),
            Format::Rpm => rpm_md::pool_path(identity),
            Format::Tarball | Format::Wheel => return None,
        };
        let built = epoch(&identity.version);
        let apart = format!("{}/epoch-{built}/{}", path::folder(&usual), path::name(&usual));
        let is_apart = self.in_every_channel(name).any(|(_, subrepo)| {
            subrepo.version_at(&apart).is_some()
                || subrepo.version_at(&usual).is_some_and(|other| epoch(other) != built)
        });
        Some(if is_apart { apart } else { usual })
    }

    /// The record with the path that it has on this subrepo.
    pub(super) fn placed(&self, name: &str, record: Arc<PackageRecord>) -> Arc<PackageRecord> {
        let Some(path) = self.path_of(name, &record.identity).filter(|path| *path != record.path) else {
            return record;
        };
        let mut moved = PackageRecord { path, ..PackageRecord::clone(&record) };
        match &mut moved.index_entry {
            IndexEntry::Apt(entry) => {
                *entry = apt::entry(entry.trim_ascii_end(), &moved.path, moved.size, moved.sha256)
            }
            IndexEntry::Rpm { primary, .. } => {
                *primary = primary.replacen(&rpm_md::location(&record.path), &rpm_md::location(&moved.path), 1)
            }
            IndexEntry::Checksum | IndexEntry::Wheel(_) => {}
        }
        moved.into()
    }
}
