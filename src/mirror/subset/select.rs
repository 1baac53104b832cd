//! Which of upstream's packages a part holds.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::resolver::{Package, Pool, Resolver};
use super::upstream::UpstreamSubrepo;
use crate::mirror::upstream::PartOptions;
use crate::model::Result;
use crate::repo::{Filter, ModularPackages};

#[derive(Default)]
pub struct Selection {
    /// What the user asked for.
    pub chosen: BTreeSet<Package>,
    /// Those, and all that comes with them.
    pub kept: BTreeSet<Package>,
    /// Chosen packages that conflict with what they need.
    pub uninstallable: Vec<Package>,
}

struct Selector<'a> {
    upstream: &'a UpstreamSubrepo<'a>,
    pool: &'a Pool<'a>,
    modular: ModularPackages<'a>,
    options: &'a PartOptions,
}

impl UpstreamSubrepo<'_> {
    pub fn select(&mut self, filter: &Filter, options: &PartOptions) -> Result<Selection> {
        self.resolve(options, |selector| selector.select(filter))
    }

    /// These packages and all that they need.
    pub fn closure(&mut self, packages: &BTreeSet<Package>, options: &PartOptions) -> Result<BTreeSet<Package>> {
        let all = |_| true;
        self.resolve(options, |selector| selector.complete(packages.clone(), &all, &all).kept)
    }

    /// The file lists are several times the size of the rest, so they are read only once a dependency leads there.
    fn resolve<T>(&mut self, options: &PartOptions, job: impl Fn(&Selector<'_>) -> T) -> Result<T> {
        loop {
            let pool = Pool::new(self.kind.version_order(), self.packages.iter().map(|it| &it.solvable).collect());
            let modular = ModularPackages::new(&self.documents, self.packages.iter().map(|it| it.identity()));
            let result = job(&Selector { upstream: self, pool: &pool, modular, options });
            if self.has_file_lists || !pool.needs_file_lists.get() {
                return Ok(result);
            }
            self.read_file_lists()?;
        }
    }
}

impl Selector<'_> {
    /// A package that would pull in another target is left out, unless it is named in full.
    fn select(&self, filter: &Filter) -> Selection {
        let UpstreamSubrepo { packages, distro, kind, .. } = self.upstream;
        let name = |package: Package| &packages[package].identity().name;
        let fits = |package: Package| {
            let holds_every_target = kind.manager().is_none() && name(package).ends_with("-multiarch");
            filter.takes_all_targets()
                || packages[package].target().map_or(!holds_every_target, |target| filter.takes_target(distro, target))
        };
        let is_named = |package: Package| filter.names.iter().any(|glob| glob.glob().glob() == name(package));
        let mut versions = HashMap::<_, usize>::new();
        let is_recent = |&package: &Package| {
            self.options.latest.is_none_or(|most| {
                let count = versions.entry(self.series_of(package)).or_default();
                *count += 1;
                *count <= most.get()
            })
        };
        let selected = (0..packages.len()).filter(|&it| is_named(it) || filter.takes_name(name(it)) && fits(it));
        self.complete(selected.filter(is_recent).collect(), &fits, &is_named)
    }

    /// Only what `fits` is kept, but for what a package needs that `is_named`.
    fn complete(
        &self,
        selected: BTreeSet<Package>,
        fits: &dyn Fn(Package) -> bool,
        is_named: &dyn Fn(Package) -> bool,
    ) -> Selection {
        if selected.len() == self.pool.packages.len() || selected.is_empty() {
            return Selection { chosen: selected.clone(), kept: selected, uninstallable: Vec::new() };
        }
        let (mut resolver, mut selection) = (Resolver::new(self.pool, self.options.recommends), Selection::default());
        for &package in &selected {
            let allowed = |other| is_named(package) || fits(other);
            let is_installable =
                self.add(&mut resolver, package, fits) || is_named(package) && resolver.add(package, &allowed);
            if !is_installable {
                if !resolver.add_regardless(package, &allowed) {
                    continue;
                }
                selection.uninstallable.push(package);
            }
            selection.chosen.insert(package);
        }
        let essential = self.essential();
        let is_seen = |package| fits(package) && (!self.modular.is_hidden(package) || selected.contains(&package));
        resolver.add_together(&(&selection.chosen | &essential), &is_seen);

        let (mut tried, mut further) = (selected, &essential | &self.successors(&selection.chosen));
        loop {
            further.extend(resolver.kept.iter().flat_map(|&package| self.companions(package)));
            further.retain(|&package| fits(package) && tried.insert(package));
            if further.is_empty() {
                return Selection { kept: resolver.kept, ..selection };
            }
            for package in std::mem::take(&mut further) {
                _ = self.add(&mut resolver, package, fits) || resolver.add_regardless(package, fits);
            }
        }
    }

    /// Prefers what dnf sees with the default streams and the package's own.
    fn add(&self, resolver: &mut Resolver<'_>, package: Package, fits: &dyn Fn(Package) -> bool) -> bool {
        let brought: HashSet<Package> = self.modular.brings(package).into_iter().chain([package]).collect();
        let is_seen = |other| fits(other) && (!self.modular.is_hidden(other) || brought.contains(&other));
        resolver.add(package, &is_seen) || self.modular.hides_any() && resolver.add(package, fits)
    }

    /// Debs need the essential packages without saying so. An upstream that has no dpkg is not the base distro, and
    /// its clients have theirs from elsewhere.
    fn essential(&self) -> BTreeSet<Package> {
        let pool = self.pool;
        let is_base = pool.named("dpkg").any(|package| pool.packages[package].is_essential);
        (0..pool.packages.len()).filter(|&it| is_base && pool.packages[it].is_essential && pool.is_newest(it)).collect()
    }

    /// Asked for a package that another obsoletes, dnf may install that other, in its newest version that does so.
    fn successors(&self, chosen: &BTreeSet<Package>) -> BTreeSet<Package> {
        let pool = self.pool;
        let succeeds = |&new: &Package| pool.obsoleted_by(new).any(|old| chosen.contains(&old));
        (0..pool.packages.len()).filter(succeeds).filter_map(|new| pool.versions(new).find(succeeds)).collect()
    }

    /// What must be there if this package is, though it does not depend on it.
    fn companions(&self, package: Package) -> Vec<Package> {
        // Our own rule would not index newer packages beside an old one that has no newer version.
        let is_ours = self.upstream.packages[package].record.as_ref().is_some_and(|record| !record.is_mirrored);
        let newest = self.pool.versions(package).next().filter(|_| is_ours && self.upstream.kind.manager().is_some());
        self.modular.brings(package).into_iter().chain(newest).chain(self.pool.lockstep_with(package)).collect()
    }

    /// `--latest` counts the versions of each of these.
    fn series_of(&self, package: Package) -> (&str, &str, Option<(&str, &str)>) {
        let identity = self.upstream.packages[package].identity();
        (&identity.name, &identity.arch, self.modular.stream_of(identity))
    }
}
