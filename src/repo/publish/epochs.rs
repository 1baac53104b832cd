//! Packages that differ only in their epoch, which is no part of a file's name.
//!
//! The first to be published has the usual path. Each later one lies in a folder named after its epoch.

use crate::inspect::Identity;
use crate::model::{Format, path};
use crate::pack::{deb, rpm};
use crate::repo::index::{apt, rpm_md_entry};
use crate::repo::state::{IndexEntry, PackageRecord, Subrepo, SubrepoKind};

/// A version's epoch without leading zeros, or `0` if it has none.
fn epoch(version: &str) -> &str {
    let digits = version.split_once(':').map(|(epoch, _)| epoch.trim_start_matches('0'));
    digits.filter(|digits| !digits.is_empty()).unwrap_or("0")
}

/// Where a deb or rpm lies, given one distro's subrepo in every channel. `None` for any other file.
pub(super) fn path_of<'a>(
    kind: SubrepoKind,
    identity: &Identity,
    mut subrepos: impl Iterator<Item = &'a Subrepo>,
) -> Option<String> {
    let usual =
        if kind.manager()?.format() == Format::Deb { deb::pool_path(identity) } else { rpm::pool_path(identity) };
    let own = epoch(&identity.version);
    let apart = format!("{}/epoch-{own}/{}", path::folder(&usual), path::name(&usual));
    let is_apart = subrepos.any(|subrepo| {
        subrepo.version_at(&apart).is_some() || subrepo.version_at(&usual).is_some_and(|other| epoch(other) != own)
    });
    Some(if is_apart { apart } else { usual })
}

/// The record with another path, in its index entry too.
pub(super) fn moved(record: &PackageRecord, path: String) -> PackageRecord {
    let mut moved = PackageRecord { path, ..record.clone() };
    match &mut moved.index_entry {
        IndexEntry::Apt(entry) => *entry = apt::entry(entry.trim_ascii_end(), &moved.path, moved.size, moved.sha256),
        IndexEntry::Rpm { primary, .. } => {
            *primary = primary.replacen(&rpm_md_entry::location(&record.path), &rpm_md_entry::location(&moved.path), 1)
        }
        IndexEntry::Checksum | IndexEntry::Wheel(_) | IndexEntry::Image(_) => {}
    }
    moved
}
