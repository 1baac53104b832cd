//! Finds a repository of either kind, and lists its packages and files.

use std::collections::BTreeSet;

use super::release::{ListedPackage, RepoMetadata, Section};
use crate::inspect::Identity;
use crate::model::{Error, Format, Result, limits};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};

impl<'a> RepoMetadata<'a> {
    /// Opens whichever kind of repository lies at the top of the storage. Without `trust`, no signature is checked.
    pub fn find(storage: &'a dyn Storage, section: &Section, trust: Option<&Keyring>) -> Result<Self> {
        let found = match &section.suite {
            Some(suite) => Self::apt(storage, "", suite, trust)?,
            None => Self::rpm_md(storage, "", trust)?
                .map_or_else(|| Self::apt(storage, "", "./", trust), |found| Ok(Some(found)))?,
        };
        let missing = || {
            match &section.suite {
            Some(suite) => Error::input(format!("{} has no apt suite `{suite}`", storage.location())).help("give the address and the suite as a sources list has them"),
            None => Error::input(format!("there is no repository at {}", storage.location()))
                .help("give the folder that holds `state` (rockpkg) or `repodata` (rpm-md), or for apt the one that holds `dists`, with `--suite`"),
        }
        };
        let mut metadata = found.ok_or_else(missing)?;
        if metadata.format == Format::Deb {
            metadata.narrow_apt(section)?;
        }
        Ok(metadata)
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

    /// Every file that the indexes list, sources too.
    pub fn files(&self) -> Result<Vec<FileRef>> {
        let sources = if self.format == Format::Deb { self.apt_sources()? } else { Vec::new() };
        Ok(self.packages()?.into_iter().map(|package| package.file).chain(sources).collect())
    }

    /// Calls `visit` with each path that a package installs, and the package's name.
    /// Returns false if no index has the paths.
    pub fn for_each_path(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        if self.format == Format::Deb { self.apt_paths(visit) } else { self.rpm_paths(visit) }
    }
}
