//! rpm refuses an upgrade in which a folder becomes a link or file, or a link becomes a folder.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::model::wording;
use crate::repo::state::{IndexEntry, ListedFile, PackageRecord, Subrepo};

fn paths(record: &PackageRecord, wanted: ListedFile) -> impl Iterator<Item = Cow<'_, str>> {
    record.index_entry.files().filter_map(move |(path, kind)| (kind == wanted).then_some(path))
}

fn no_longer_folders<'a>(one: &'a PackageRecord, other: &'a PackageRecord) -> impl Iterator<Item = Cow<'a, str>> {
    let folders: HashSet<Cow<'_, str>> = paths(one, ListedFile::Folder).collect();
    paths(other, ListedFile::File).filter(move |path| folders.contains(path))
}

impl Subrepo {
    /// Returns a warning for each new rpm that may not install over the newest of its name, or of one that it takes over from.
    pub fn blocked_upgrades<'a>(&self, coming: impl Iterator<Item = &'a PackageRecord>) -> Vec<String> {
        let mut coming = coming.filter(|record| matches!(record.index_entry, IndexEntry::Rpm { .. })).peekable();
        let newest = if coming.peek().is_some() { self.newest() } else { Vec::new() };
        let newest: HashMap<&String, &PackageRecord> =
            newest.into_iter().map(|old| (&old.identity.name, old)).collect();
        let with_earlier = |new: &'a PackageRecord| {
            let breaks = new.takeover().into_iter().flat_map(|takeover| &takeover.breaks).map(|other| &other.name);
            let obsoletes = new.takeover().into_iter().flat_map(|takeover| &takeover.obsoletes);
            breaks.chain(obsoletes).chain([&new.identity.name]).map(move |name| (new, name))
        };
        let warning = |(new, name): (&PackageRecord, &String)| {
            let old = newest.get(name)?;
            let changed = no_longer_folders(old, new).chain(no_longer_folders(new, old));
            let changed = wording::some_of(changed, 3);
            (!changed.is_empty()).then(|| {
                format!(
                    "{changed} is a folder in only one of {} and {}, so rpm may refuse the upgrade\n\
                 clients must then remove the package and install it again; to spare them, keep the path as it was \
                 until the next series",
                    old.identity, new.identity
                )
            })
        };
        coming.flat_map(with_earlier).filter_map(warning).collect()
    }
}
