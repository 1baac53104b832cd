//! Finds a repository of either kind, and lists its packages and files.

use std::collections::BTreeSet;

use super::release::{ListedPackage, RepoMetadata, Section};
use super::solvable::Solvable;
use crate::inspect::Identity;
use crate::model::{Error, Format, Result, limits};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};

impl<'a> RepoMetadata<'a> {
    /// Opens whichever kind of repository lies at the top of the storage. Without `trust`, no signature is checked.
    pub fn find(storage: &'a dyn Storage, section: &Section, trust: Option<&Keyring>) -> Result<Self> {
        let mut rpm_md = if section.suite.is_none() { Self::rpm_md(storage, "", trust)? } else { None };
        // dnf goes by an index's checksum alone.
        rpm_md.iter_mut().flat_map(|found| &mut found.indexes).for_each(|index| index.file.size = None);
        let found = rpm_md.map_or_else(|| Self::apt_section(storage, "", section, trust), |found| Ok(Some(found)))?;
        let missing = || {
            match &section.suite {
            Some(suite) => Error::input(format!("{} has no apt suite `{suite}`", storage.location())).help("give the address and the suite as a sources list has them"),
            None => Error::input(format!("there is no repository at {}", storage.location()))
                .help("give the folder that holds `state` (rockpkg) or `repodata` (rpm-md), or for apt the one that holds `dists`, with `--suite`"),
        }
        };
        found.ok_or_else(missing)
    }

    /// Every binary package, each once.
    pub fn packages(&self) -> Result<Vec<ListedPackage>> {
        let (mut packages, mut seen, mut items) = (Vec::new(), BTreeSet::new(), 0);
        let mut keep = |package: ListedPackage| {
            if seen.insert(package.file.clone()) {
                let Identity { depends, provides, displaces, .. } = &package.identity;
                items += 1 + depends.iter().flatten().count() + provides.len() + displaces.len();
                packages.push(package);
            }
            limits::INDEX_ITEMS.check(items as u64)
        };
        if self.format == Format::Deb { self.apt_packages(&mut keep) } else { self.rpm_packages(&mut keep) }?;
        Ok(packages)
    }

    /// Visits every entry of a binary package, as a resolver needs it.
    pub fn for_each_solvable(&self, visit: &mut dyn FnMut(Solvable, FileRef)) -> Result<()> {
        let mut items = 0;
        let mut count = |solvable: Solvable, file| {
            items += 1 + solvable.count();
            visit(solvable, file);
            limits::INDEX_ITEMS.check(items as u64)
        };
        if self.format == Format::Deb { self.apt_solvables(&mut count) } else { self.rpm_solvables(&mut count) }
    }

    /// Every file that the indexes list, sources too, each once and in order.
    pub fn files(&self) -> Result<Vec<FileRef>> {
        let mut files = BTreeSet::new();
        let mut keep = |file| {
            files.insert(file);
            limits::INDEX_ITEMS.check(files.len() as u64)
        };
        if self.format == Format::Deb { self.apt_files(&mut keep) } else { self.rpm_files(&mut keep) }?;
        Ok(Vec::from_iter(files))
    }

    /// Fails if clients would, for want of a sound index.
    pub fn check_needed_indexes(&self) -> Result<()> {
        if self.format == Format::Deb { self.check_apt_lists() } else { self.check_rpm_indexes() }
    }

    /// Calls `visit` with each path that a package installs, and the package's name.
    /// Returns false if no index has the paths.
    pub fn for_each_path(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        if self.format == Format::Deb { self.apt_paths(visit) } else { self.rpm_paths(visit) }
    }
}
