//! Which packages `--install` tries for one distro and target, and which earlier release it upgrades from.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::inspect::Identity;
use crate::model::{CpuArch, Dependency, Target, VersionOrder};
use crate::repo::{Exclusions, PackageRecord, ProvidesIndex, Subrepo};

/// A package, and the choices of one of its dependencies.
pub type Need<'a> = (&'a Identity, &'a Vec<Dependency>);

pub struct Trial<'a> {
    /// The newest packages for this CPU and target.
    pub wanted: Vec<&'a PackageRecord>,
    /// What the trial needs from outside the subrepo.
    pub outside: Vec<Need<'a>>,
    /// The names of `wanted`, in sets that can be installed together.
    pub rounds: Vec<BTreeSet<&'a str>>,
    pub upgrade: Option<Upgrade<'a>>,
}

/// `templates/verify/trial.sh` reads these fields.
#[derive(Serialize)]
pub struct Upgrade<'a> {
    pub from: String,
    /// The names and versions of that release.
    packages: BTreeMap<&'a str, &'a str>,
    /// The versions that those must have afterwards, unless a successor takes their place.
    expected: BTreeMap<&'a str, &'a str>,
    /// Those that must not stay as they were.
    outdated: BTreeSet<&'a str>,
}

/// A subrepo's indexed packages, by their positions.
struct Index<'a> {
    order: VersionOrder,
    records: Vec<&'a PackageRecord>,
    provides: ProvidesIndex<'a>,
    newest: BTreeSet<usize>,
}

impl<'a> Trial<'a> {
    /// An earlier package is left out unless `is_met` takes all that it needs from outside.
    pub fn new(subrepo: &'a Subrepo, target: Option<Target>, is_met: impl Fn(&Need<'a>) -> bool) -> Self {
        let index = Index::of(subrepo);
        let wanted: Vec<usize> = index.newest.iter().copied().filter(|&at| index.is_for(at, target)).collect();
        let exclusions = Exclusions::new(&index.records, &index.provides);
        let mut earlier = index.previous_release(&wanted, target);
        earlier.retain(|&at| index.outside(&[at]).iter().all(&is_met));
        let earlier = exclusions.installable_sets(&earlier).into_iter().next().unwrap_or_default();
        Self {
            wanted: wanted.iter().map(|&at| index.records[at]).collect(),
            outside: index.outside(&[&wanted[..], &earlier].concat()),
            rounds: exclusions.installable_sets(&wanted).iter().map(|round| index.names(round)).collect(),
            upgrade: index.upgrade(&earlier, &exclusions.excluded()),
        }
    }
}

impl<'a> Index<'a> {
    fn of(subrepo: &'a Subrepo) -> Self {
        let (order, records) = (subrepo.kind.version_order(), Vec::from_iter(subrepo.indexed().map(AsRef::as_ref)));
        let newest: BTreeSet<&String> = subrepo.newest().into_iter().map(|record| &record.path).collect();
        let is_newest = |(_, record): &(usize, &&PackageRecord)| newest.contains(&record.path);
        let newest = records.iter().enumerate().filter(is_newest).map(|(at, _)| at).collect();
        let provides = ProvidesIndex::new(order, subrepo.indexed().map(|record| &record.identity));
        Self { order, records, provides, newest }
    }

    fn identity(&self, at: usize) -> &'a Identity {
        &self.records[at].identity
    }

    fn names(&self, positions: &[usize]) -> BTreeSet<&'a str> {
        positions.iter().map(|&at| self.identity(at).name.as_str()).collect()
    }

    fn is_for(&self, at: usize, target: Option<Target>) -> bool {
        let fits = |other: usize| self.records[other].target().is_none_or(|built| Some(built) == target);
        let native = [CpuArch::NATIVE.deb, CpuArch::NATIVE.machine, "all", "noarch"];
        native.contains(&self.identity(at).arch.as_str())
            && fits(at)
            && self.provides.closure([at]).into_iter().all(fits)
    }

    fn outside(&self, positions: &[usize]) -> Vec<Need<'a>> {
        let users = self.provides.closure(positions.iter().copied()).into_iter().map(|at| self.identity(at));
        let needs = users.flat_map(|user| user.depends.iter().map(move |choices| (user, choices)));
        needs.filter(|(user, choices)| !self.provides.meets(user, choices)).collect()
    }

    /// The packages of the highest version that `build` made below that of `wanted`. A version of which only
    /// a part was built does not count: an upgrade from it would leave out the other recipes.
    fn previous_release(&self, wanted: &[usize], target: Option<Target>) -> Vec<usize> {
        let last_release = |at: usize| self.records[at].built.as_ref().map(|_| self.records[at].last_release());
        let highest = wanted.iter().filter_map(|&at| last_release(at)).max_by(|a, b| self.order.compare(a, b));
        let Some(highest) = highest else { return Vec::new() };
        let version = |at: usize| self.identity(at).version.as_str();
        let is_lower = |&at: &usize| last_release(at).is_some() && self.order.compare(version(at), highest).is_lt();
        let of_target = (0..self.records.len()).filter(is_lower).filter(|&at| self.is_for(at, target));
        let mut lower: Vec<usize> = of_target.collect();
        lower.sort_by(|&a, &b| self.order.compare(version(a), version(b)));
        // Debug packages come and go with a setting.
        let names = |positions: &[usize]| -> BTreeSet<&str> {
            let records = positions.iter().map(|&at| self.records[at]).filter(|record| record.debug().is_none());
            records.map(|record| record.identity.name.as_str()).collect()
        };
        let newest: Vec<usize> = wanted.iter().copied().filter(|&at| last_release(at) == Some(highest)).collect();
        let (still_made, mut expected, mut previous) = (names(&newest), BTreeSet::new(), Vec::new());
        let mut release = Vec::<usize>::new();
        for made in lower.chunk_by(|&a, &b| version(a) == version(b)) {
            release.retain(|&at| self.records[at].is_in_release(version(made[0])));
            release.extend(made);
            let present = &names(&release) & &still_made;
            if present.is_superset(&expected) {
                (expected, previous) = (present, release.clone());
            }
        }
        previous
    }

    fn upgrade(&self, earlier: &[usize], replaced: &BTreeSet<&str>) -> Option<Upgrade<'a>> {
        let packages = earlier.iter().map(|&at| self.identity(at)).map(|old| (&*old.name, &*old.version));
        let packages: BTreeMap<&str, &str> = packages.collect();
        let newest = self.newest.iter().map(|&at| self.identity(at));
        let stays = |new: &&Identity| packages.contains_key(&*new.name) && !replaced.contains(&*new.name);
        let outdated: Vec<usize> = earlier.iter().copied().filter(|at| !self.newest.contains(at)).collect();
        Some(Upgrade {
            from: packages.values().max_by(|a, b| self.order.compare(a, b))?.to_string(),
            expected: newest.filter(stays).map(|new| (&*new.name, &*new.version)).collect(),
            outdated: self.names(&outdated),
            packages,
        })
    }
}
