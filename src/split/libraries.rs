//! Dependencies on libraries, derived from the ELF files.

use std::collections::{BTreeMap, BTreeSet};

use super::loader::{Location, Locations, Provider, Providers, Reach};
use super::runtime::runtime_package;
use super::tree::{Assigned, Cause, Tree, tree_of};
use super::{alternatives, loader};
use crate::build::SystemLibraries;
use crate::model::{Entry, PackageName, Part, Platform, Result, Target, path};
use crate::plan::Plan;

/// A library from outside the workspace.
#[derive(Default)]
pub struct ExternalLibrary {
    /// One file that loads it.
    pub file: String,
    /// The symbol versions that are needed of it.
    pub versions: BTreeSet<String>,
}

/// What one package's ELF files need.
#[derive(Default)]
pub struct LibraryNeeds {
    /// Each use of a library or a link that another of the workspace's packages holds.
    pub causes: Vec<Cause>,
    /// By soname.
    pub external: BTreeMap<String, ExternalLibrary>,
    /// Links that the package must hold so that its files find our libraries.
    pub links: Vec<Entry>,
}

/// Where each ELF file of one root's builds gets its libraries.
pub struct Libraries {
    /// Our own copies, by the id of the task whose files need them.
    locations: BTreeMap<String, Locations>,
    /// What the root knows of external libraries.
    pub system: SystemLibraries,
}

/// The workspace's library that a file loads. A library that every distro has wins, unless a search path leads to ours.
fn loaded<'a>(locations: &'a Locations, file: &str, soname: &str) -> Option<&'a Location> {
    let is_on_every_distro = runtime_package(soname).is_some() || Platform::all_have(soname);
    locations.get(file)?.get(soname).filter(|location| location.reach == Reach::Always || !is_on_every_distro)
}

fn is_found(location: &Location) -> bool {
    matches!(location.reach, Reach::Always | Reach::ByLibraryPath)
}

impl Libraries {
    /// `ask_root` is called once, with the sonames that are neither ours nor declared.
    pub fn locate(
        plan: &Plan<'_>,
        trees: &[Tree<'_>],
        ask_root: impl FnOnce(&BTreeSet<String>) -> Result<SystemLibraries>,
    ) -> Result<Self> {
        let (candidates, mut unknown) = (loader::locate(trees, &plan.prefix), BTreeSet::new());
        for (tree, locations) in trees.iter().zip(&candidates) {
            for (file, elf) in tree.elf_files() {
                let is_known = |soname: &String| {
                    loaded(locations, &file.path, soname).is_some_and(is_found)
                        || runtime_package(soname).is_some()
                        || tree.recipe.has_external(soname)
                };
                unknown.extend(elf.needed.iter().filter(|soname| !is_known(soname)).cloned());
            }
        }
        let system = ask_root(&unknown)?;
        let without_unreachable = |(tree, mut locations): (&Tree<'_>, Locations)| {
            let is_elsewhere = |soname: &String| {
                runtime_package(soname).is_some()
                    || Platform::any_has(soname)
                    || system.sonames.contains_key(soname)
                    || tree.recipe.has_external(soname)
                    || plan.matrix.libraries.values().any(|known| known.get(soname).is_some_and(Option::is_some))
            };
            // A private copy that the loader does not find is kept only if it is the only one, for the audit to report.
            for of_file in locations.values_mut() {
                of_file.retain(|soname, location| is_found(location) || !is_elsewhere(soname));
            }
            (tree.task.id.clone(), locations)
        };
        Ok(Self { locations: trees.iter().zip(candidates).map(without_unreachable).collect(), system })
    }

    pub fn locations(&self, tree: &Tree<'_>) -> &Locations {
        &self.locations[&tree.task.id]
    }

    /// Our library that a file of this tree loads.
    pub fn own(&self, tree: &Tree<'_>, file: &str, soname: &str) -> Option<&Location> {
        loaded(self.locations(tree), file, soname)
    }

    pub fn needs(
        &self,
        trees: &[Tree<'_>],
        packages: &BTreeMap<PackageName, Assigned>,
    ) -> BTreeMap<PackageName, LibraryNeeds> {
        let resolver = Resolver { libraries: self, providers: Providers::new(trees), packages };
        let (mut all, mut link_owners) = (BTreeMap::new(), BTreeMap::new());
        for name in packages.keys() {
            let tree = tree_of(trees, name);
            let mut needs = resolver.direct_needs(name, tree);
            for link in name.part.target().into_iter().flat_map(|target| resolver.links(name, tree, target)) {
                // dpkg lets only one package own a link, so the second recipe that needs it depends on the first.
                if let Some(&owner) = link_owners.get(&link.path) {
                    let how = "is a link that both need, and only one may own".into();
                    let cause = Cause { needed: PackageName::clone(owner), file: link.path.to_string(), how };
                    needs.causes.extend((owner != name).then_some(cause));
                } else {
                    link_owners.insert(link.path.clone(), name);
                    needs.links.push(link);
                }
            }
            all.insert(name.clone(), needs);
        }
        all
    }
}

struct Resolver<'a> {
    libraries: &'a Libraries,
    providers: Providers<'a>,
    packages: &'a BTreeMap<PackageName, Assigned>,
}

impl<'a> Resolver<'a> {
    /// `file` is a path in `tree`. It may have been moved under `targets/<gfx>/` in the package `user`.
    fn provider(&self, tree: &Tree<'_>, file: &str, soname: &str, user: &PackageName) -> Option<Provider<'a>> {
        let target = user.part.target();
        let moved = target.and_then(|target| file.strip_prefix(&(alternatives::folder(target) + "/")));
        let location =
            self.libraries.own(tree, moved.filter(|_| tree.files.get(file).is_none()).unwrap_or(file), soname)?;
        self.providers.best(soname, (&user.recipe, target), |provider| provider.path == location.path)
    }

    fn direct_needs(&self, name: &PackageName, tree: &Tree<'_>) -> LibraryNeeds {
        let mut needs = LibraryNeeds::default();
        for (entry, elf) in self.packages[name].entries.iter().filter_map(|entry| Some((entry, entry.elf()?))) {
            for soname in &elf.needed {
                if let Some(provider) = self.provider(tree, &entry.path, soname, name) {
                    let cause = |needed| Cause { needed, file: entry.path.to_string(), how: format!("loads {soname}") };
                    needs.causes.extend(self.package_of(&provider, name).map(cause));
                } else if !tree.recipe.has_external(soname) {
                    let new = || ExternalLibrary { file: entry.path.to_string(), versions: BTreeSet::new() };
                    let versions = elf.symbol_needs.iter().filter(|need| need.library == *soname);
                    let library = needs.external.entry(soname.clone()).or_insert_with(new);
                    library.versions.extend(versions.map(|need| need.version.clone()));
                }
            }
        }
        needs
    }

    /// A shared package never requires a target's package, or installing it would pick a target.
    fn package_of(&self, provider: &Provider<'_>, user: &PackageName) -> Option<PackageName> {
        let task = provider.tree.task;
        let of_target = user.part.target().map(|target| PackageName::new(&task.recipe, Part::Target(target)));
        let shared = PackageName::new(&task.recipe, if task.target.is_some() { Part::Host } else { Part::Whole });
        (task.recipe != user.recipe)
            .then(|| of_target.filter(|name| self.packages.contains_key(name)).unwrap_or(shared))
    }

    /// A file under `targets/<gfx>/` looks for its libraries beside itself, and so do the libraries that it finds there.
    fn links(&self, name: &PackageName, tree: &Tree<'_>, target: Target) -> Vec<Entry> {
        let lead = alternatives::folder(target) + "/";
        let moved = self.packages[name].entries.iter().filter(|entry| entry.path.starts_with(&lead));
        let mut left: Vec<(&Tree<'_>, &Entry)> = moved.map(|entry| (tree, entry)).collect();
        let (mut seen, mut links) = (BTreeSet::new(), Vec::new());
        while let Some((tree, entry)) = left.pop() {
            for soname in entry.elf().iter().flat_map(|elf| &elf.needed) {
                let provider = self.provider(tree, &entry.path, soname, name);
                let Some(provider) = provider.filter(|provider| seen.insert(provider.path)) else { continue };
                let link_path = alternatives::own_path(target, provider.path);
                let its_package =
                    self.packages.get(&PackageName::new(&provider.tree.task.recipe, Part::Target(target)));
                if !its_package.is_some_and(|package| package.alternatives.contains(provider.file.path.as_str())) {
                    links.push(Entry::link(&link_path, path::relative(&link_path, provider.path)));
                    left.push((provider.tree, provider.file));
                }
            }
        }
        links
    }
}
