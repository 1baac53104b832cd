//! Upstream's packages, and which of them provide a name.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::model::{CpuArch, Relation, VersionOrder};
use crate::repo::{Capability, Solvable};

/// A package's position in the pool.
pub type Package = usize;

type Provided<'a> = (Package, Option<(Relation, &'a str)>);

pub struct Pool<'a> {
    pub order: VersionOrder,
    /// Sorted by name, and then from the newest version to the oldest.
    pub packages: Vec<&'a Solvable>,
    provides: HashMap<&'a str, Vec<Provided<'a>>>,
    /// Whether a path was asked for that only the file lists can have.
    pub needs_file_lists: Cell<bool>,
}

impl<'a> Pool<'a> {
    pub fn new(order: VersionOrder, packages: Vec<&'a Solvable>) -> Self {
        let mut provides = HashMap::<_, Vec<_>>::with_capacity(packages.len());
        for (package, solvable) in packages.iter().enumerate() {
            for provided in solvable.provides(order) {
                provides.entry(provided.name).or_default().push((package, provided.version));
            }
        }
        Self { order, packages, provides, needs_file_lists: Cell::new(false) }
    }

    pub fn is_rpm(&self) -> bool {
        self.order == VersionOrder::Rpm
    }

    pub fn named(&self, name: &str) -> Range<Package> {
        self.packages.partition_point(|package| *package.identity.name < *name)
            ..self.packages.partition_point(|package| *package.identity.name <= *name)
    }

    /// The versions of a package's name and architecture, from the newest.
    pub fn versions(&self, package: Package) -> impl Iterator<Item = Package> {
        let own = self.packages[package];
        self.named(&own.identity.name).filter(move |&other| self.packages[other].identity.arch == own.identity.arch)
    }

    pub fn is_newest(&self, package: Package) -> bool {
        self.versions(package).next() == Some(package)
    }

    /// The packages that fit by their own name and version, of any architecture.
    fn called(&self, wanted: Capability<'a>) -> impl Iterator<Item = Package> {
        let version = |package: Package| Some((Relation::Exactly, &*self.packages[package].identity.version));
        self.named(wanted.name).filter(move |&package| wanted.admits(self.order, version(package)))
    }

    /// Those, and the packages that provide it.
    pub fn providing(&self, wanted: Capability<'a>) -> BTreeSet<Package> {
        if self.is_rpm() && wanted.is_only_in_file_lists() {
            self.needs_file_lists.set(true);
        }
        let provided = self.provides.get(wanted.name).into_iter().flatten();
        let providers = provided.filter(|(_, version)| wanted.admits(self.order, *version)).map(|found| found.0);
        self.called(wanted).chain(providers).collect()
    }

    /// The packages of other names whose place an rpm takes.
    pub fn obsoleted_by(&self, package: Package) -> impl Iterator<Item = Package> {
        let own = self.packages[package];
        own.obsoletes().filter(move |old| old.name != own.identity.name).flat_map(|old| self.called(old))
    }

    /// The 64-bit build of a 32-bit rpm. dnf refuses the rpm if it sees that build only in other versions.
    pub fn lockstep_with(&self, package: Package) -> impl Iterator<Item = Package> {
        let own = &self.packages[package].identity;
        self.named(&own.name).filter(move |&other| {
            let other = &self.packages[other].identity;
            self.is_rpm() && other.version == own.version && CpuArch::is_multilib(&other.arch, &own.arch)
        })
    }

    /// The architectures of the machines that upstream serves.
    pub fn machines(&self) -> Vec<&'a str> {
        let built = self.packages.iter().filter(|package| !package.identity.fits_every_arch() && !package.is_source());
        let all: BTreeSet<&str> = built.map(|package| &*package.identity.arch).collect();
        let is_multilib = |arch: &str| self.is_rpm() && all.iter().any(|machine| CpuArch::is_multilib(machine, arch));
        let machines: Vec<&str> = all.iter().copied().filter(|arch| !is_multilib(arch)).collect();
        if machines.is_empty() { vec![""] } else { machines }
    }
}
