//! Files outside the prefix are the same paths in every series, unless a recipe makes them differ.

use std::collections::{BTreeMap, HashMap};

use crate::inspect::Identity;
use crate::model::{Dependency, Error, Result, VersionOrder, path};
use crate::repo::state::{BuiltDetails, ListedFile, PackageRecord, Subrepo};

fn system_paths(record: &PackageRecord) -> impl Iterator<Item = &str> {
    record.built.iter().flat_map(|built| &built.system_paths).map(String::as_str)
}

/// The identity of a package of ours lacks the versions that its relations are limited to.
fn excludes(order: VersionOrder, record: &PackageRecord, other: &Identity) -> bool {
    let Some(BuiltDetails { excluded, takeover, .. }) = &record.built else { return record.identity.excludes(other) };
    let names_it = |relation: &Dependency| relation.name == other.name && relation.admits(order, &other.version);
    let is_provided = |relation: &Dependency| {
        relation.name != other.name && other.provides.iter().any(|provided| provided.name == relation.name)
    };
    excluded.iter().chain(&takeover.evicts).chain(&takeover.breaks).any(names_it) || excluded.iter().any(is_provided)
}

/// Whether clients are meant to have both. Within a series, a path may move from one release to the next.
fn install_together(order: VersionOrder, one: &PackageRecord, other: &PackageRecord) -> bool {
    let is_same_series = |(a, b): (&BuiltDetails, &BuiltDetails)| a.product == b.product && a.series == b.series;
    let is_move = one.built.as_ref().zip(other.built.as_ref()).is_some_and(is_same_series)
        && one.identity.version != other.identity.version;
    let is_excluded = excludes(order, one, &other.identity) || excludes(order, other, &one.identity);
    one.identity.name != other.identity.name
        && one.identity.installs_beside(&other.identity)
        && !is_move
        && !is_excluded
}

impl Subrepo {
    /// Refuses a new package that shares a system file's path with the latest version of another. The paths of an added
    /// deb are not known here.
    pub fn check_system_paths(&self, is_new: impl Fn(&PackageRecord) -> bool) -> Result<()> {
        if self.records().iter().all(|record| system_paths(record).next().is_none()) {
            return Ok(());
        }
        let latest = self.latest_records();
        // A path, and the packages that have a file there, or need a folder there.
        let mut users = HashMap::<&str, Vec<(&PackageRecord, bool)>>::new();
        for &record in &latest {
            for file in system_paths(record) {
                users.entry(file).or_default().push((record, true));
                for folder in path::folders_above(file) {
                    let of_folder = users.entry(folder).or_default();
                    if of_folder.last().is_none_or(|(last, _)| last.path != record.path) {
                        of_folder.push((record, false));
                    }
                }
            }
        }
        for &record in &latest {
            let added = record.index_entry.files().filter(|(_, kind)| *kind == ListedFile::File);
            let added = added.map(|(path, _)| path).take_while(|_| record.built.is_none());
            for path in system_paths(record).map(Into::into).chain(added) {
                // An added rpm may have a link where ours has a folder, as RHEL has at /etc/init.d.
                let clashes = |(other, is_file): &&(&PackageRecord, bool)| {
                    (*is_file || record.built.is_some())
                        && (is_new(record) || is_new(other))
                        && install_together(self.kind.version_order(), record, other)
                };
                if let Some((other, _)) = users.get(&*path).into_iter().flatten().find(clashes) {
                    return Err(refusal(&path, other, record));
                }
            }
        }
        Ok(())
    }

    /// The highest version of each name and architecture, indexed or not.
    fn latest_records(&self) -> Vec<&PackageRecord> {
        let (order, mut latest) = (self.kind.version_order(), BTreeMap::<_, &PackageRecord>::new());
        for record in self.records().iter().filter(|record| record.identity.arch != "src") {
            let highest = latest.entry((&record.identity.name, &record.identity.arch)).or_insert(record);
            if order.compare(&record.identity.version, &highest.identity.version).is_gt() {
                *highest = record;
            }
        }
        latest.into_values().collect()
    }
}

fn refusal(path: &str, one: &PackageRecord, other: &PackageRecord) -> Error {
    let [first, second] = [one, other].map(|record| record.built.as_ref().map(|built| &built.series));
    let help = match first.zip(second).is_some_and(|(first, second)| first != second) {
        true => {
            "put {{ series }} into the path under [package.system], or retire the other series with `rockpkg repo remove`"
        }
        false => "give one of them another path under [package.system], or take one out with `rockpkg repo remove`",
    };
    Error::input(format!(
        "{} and {} both own {path}, so they could not be installed together",
        one.identity, other.identity
    ))
    .help(help)
}
