//! The rule of what is indexed: the newest version of every name must be installable from newest
//! versions alone. Our packages depend on each other's exact version, and apt looks only at the newest.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::model::{Dependency, VersionOrder};
use crate::repo::state::{PackageRecord, Subrepo};

/// An exact dependency that the newest versions do not meet, or a package's Breaks on one of them.
#[derive(Clone, Debug)]
pub struct BrokenDependency<'a> {
    pub record: &'a PackageRecord,
    pub dependency: &'a Dependency,
}

impl std::fmt::Display for BrokenDependency<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = if self.dependency.is_exact() { "needs" } else { "has files of" };
        write!(f, "{} {verb} {}", self.record.identity, self.dependency)
    }
}

/// Packages that are stored but not indexed, and the dependencies that indexing them would break.
pub struct UnindexedGroup<'a> {
    pub records: Vec<&'a PackageRecord>,
    pub breaks: Vec<BrokenDependency<'a>>,
}

/// The newest record of each name and architecture.
struct Newest<'a> {
    order: VersionOrder,
    /// Every name in the subrepo. An imported package's dependency on any other name is left to other repositories.
    names: HashSet<&'a str>,
    by_name: HashMap<&'a str, Vec<&'a PackageRecord>>,
    required_by: HashMap<&'a str, BTreeSet<&'a str>>,
    /// The names that have a successor, each with the version below which clients take that in their place.
    obsoleted: HashMap<&'a str, &'a str>,
}

fn exact_depends(record: &PackageRecord) -> impl Iterator<Item = &Dependency> {
    let choices = record.identity.depends.iter().filter(|choices| choices.len() == 1);
    choices.flatten().filter(|dependency| dependency.is_exact() && record.identity.arch != "src" && !record.is_mirrored)
}

/// rpm adds the architecture in brackets to a name that must be of one architecture.
fn required_name(dependency: &Dependency) -> &str {
    dependency
        .name
        .strip_suffix("-64)")
        .and_then(|rest| rest.rsplit_once('('))
        .map_or(&dependency.name, |(name, _)| name)
}

impl<'a> Newest<'a> {
    fn of(subrepo: &'a Subrepo) -> Self {
        let mut required_by = HashMap::<_, BTreeSet<_>>::new();
        for record in subrepo.records() {
            exact_depends(record).for_each(|dependency| {
                required_by.entry(required_name(dependency)).or_default().extend([record.identity.name.as_str()])
            });
        }
        let names = subrepo.records().iter().map(|record| record.identity.name.as_str()).collect();
        let mut newest = Self {
            order: subrepo.kind.version_order(),
            names,
            by_name: HashMap::new(),
            required_by,
            obsoleted: HashMap::new(),
        };
        subrepo.indexed().for_each(|record| newest.add(record));
        newest
    }

    fn add(&mut self, record: &'a PackageRecord) {
        let (order, version) = (self.order, record.identity.version.as_str());
        for name in record.takeover().into_iter().flat_map(|takeover| &takeover.obsoletes) {
            let below = self.obsoleted.entry(name).or_insert(version);
            *below = std::cmp::max_by(*below, version, |a, b| order.compare(a, b));
        }
        let known = self.by_name.entry(&record.identity.name).or_default();
        match known.iter_mut().find(|other| other.identity.arch == record.identity.arch) {
            Some(other) if self.order.compare(&record.identity.version, &other.identity.version).is_gt() => {
                *other = record
            }
            Some(_) => {}
            None => known.push(record),
        }
    }

    /// The newest records of a name, unless a successor has taken their place.
    fn current(&self, name: &str) -> impl Iterator<Item = &'a PackageRecord> + use<'a, '_> {
        let below = self.obsoleted.get(name).copied();
        let records = self.by_name.get(name).into_iter().flatten().copied();
        records
            .filter(move |record| below.is_none_or(|below| self.order.compare(&record.identity.version, below).is_ge()))
    }

    /// The packages that it took files from, and that have no version yet without them.
    fn broken_by(&self, record: &'a PackageRecord) -> impl Iterator<Item = &'a Dependency> {
        let breaks = record.takeover().into_iter().flat_map(|takeover| &takeover.breaks);
        breaks
            .filter(|other| self.current(&other.name).any(|newest| other.admits(self.order, &newest.identity.version)))
    }

    fn is_met(&self, record: &PackageRecord, dependency: &Dependency) -> bool {
        let is_ours = record.pins_older(&dependency.name)
            || record.built.as_ref().is_some_and(|built| {
                dependency.name.starts_with(&built.product) && dependency.admits(self.order, &record.identity.version)
            });
        let fits = |other: &&PackageRecord| record.identity.installs_beside(&other.identity);
        let mut newest = self.current(required_name(dependency)).filter(fits);
        !is_ours && !self.names.contains(required_name(dependency))
            || newest.any(|other| dependency.admits(self.order, &other.identity.version))
    }

    fn broken(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<BrokenDependency<'a>> {
        let records = names.into_iter().flat_map(|name| self.current(name));
        records
            .flat_map(|record| {
                exact_depends(record)
                    .filter(move |dependency| !self.is_met(record, dependency))
                    .chain(self.broken_by(record))
                    .map(move |dependency| BrokenDependency { record, dependency })
            })
            .collect()
    }

    /// Adds the records if that breaks no exact dependency. Otherwise changes nothing, and returns those that would break.
    fn try_to_add(&mut self, group: &[&'a PackageRecord]) -> Vec<BrokenDependency<'a>> {
        let names: BTreeSet<&str> = group.iter().map(|record| record.identity.name.as_str()).collect();
        let succeeded = group.iter().filter_map(|record| record.takeover()).flat_map(|takeover| &takeover.obsoletes);
        let changed = names.iter().copied().chain(succeeded.map(String::as_str));
        let affected: BTreeSet<&str> =
            changed.filter_map(|name| self.required_by.get(name)).flatten().chain(&names).copied().collect();
        let broken_before: HashSet<_> =
            self.broken(affected.clone()).iter().map(|broken| std::ptr::from_ref(broken.dependency)).collect();
        let before: Vec<_> =
            names.iter().map(|&name| (name, self.by_name.get(name).cloned().unwrap_or_default())).collect();
        let obsoleted = self.obsoleted.clone();
        group.iter().for_each(|record| self.add(record));
        let mut breaks = self.broken(affected);
        breaks.retain(|broken| !broken_before.contains(&std::ptr::from_ref(broken.dependency)));
        if !breaks.is_empty() {
            self.by_name.extend(before);
            self.obsoleted = obsoleted;
        }
        breaks
    }
}

/// Groups the unindexed records that must be indexed together, oldest first. A group is all of one built
/// version, or packages that are joined by exact dependencies.
fn groups(subrepo: &Subrepo) -> Vec<Vec<&PackageRecord>> {
    let order = subrepo.kind.version_order();
    let unindexed: Vec<&PackageRecord> =
        subrepo.unindexed.iter().filter_map(|path| subrepo.get(path)).map(Arc::as_ref).collect();
    let mut leader: Vec<usize> = (0..unindexed.len()).collect();
    fn find(leader: &mut [usize], mut index: usize) -> usize {
        while leader[index] != index {
            leader[index] = leader[leader[index]];
            index = leader[index];
        }
        index
    }
    let (mut by_name, mut by_version) = (HashMap::<&str, Vec<usize>>::new(), HashMap::new());
    unindexed
        .iter()
        .enumerate()
        .for_each(|(index, record)| by_name.entry(&record.identity.name).or_default().push(index));
    for (index, record) in unindexed.iter().enumerate() {
        let same_version = record
            .built
            .as_ref()
            .map(|built| *by_version.entry((&built.product, &record.identity.version)).or_insert(index));
        let required = exact_depends(record).flat_map(|dependency| {
            by_name
                .get(required_name(dependency))
                .into_iter()
                .flatten()
                .filter(|&&other| dependency.admits(order, &unindexed[other].identity.version))
        });
        for &other in required.chain(&same_version) {
            let own_leader = find(&mut leader, index);
            leader[own_leader] = find(&mut leader, other);
        }
    }
    let mut groups = BTreeMap::<usize, Vec<&PackageRecord>>::new();
    unindexed
        .iter()
        .enumerate()
        .for_each(|(index, record)| groups.entry(find(&mut leader, index)).or_default().push(record));
    let mut groups: Vec<Vec<&PackageRecord>> = groups.into_values().collect();
    groups.sort_by(|a, b| order.compare(&a[0].identity.version, &b[0].identity.version));
    groups
}

impl Subrepo {
    /// Indexes every unindexed group that breaks nothing. What is indexed already stays so.
    pub fn update_index(&mut self) {
        let is_held = |path: &&String| self.get(path).is_some_and(|record| !record.is_mirrored);
        self.unindexed = self.unindexed.iter().filter(is_held).cloned().collect();
        if self.unindexed.is_empty() {
            return;
        }
        let (mut newest, mut waiting) = (Newest::of(self), groups(self));
        // A newer version that gets in can make room for an older one that could not.
        loop {
            let before = waiting.len();
            waiting.retain(|group| !newest.try_to_add(group).is_empty());
            if waiting.len() == before {
                break;
            }
        }
        self.unindexed = waiting.concat().into_iter().map(|record| record.path.clone()).collect();
    }

    /// The newest indexed record of each name and architecture, but for those that have a successor.
    pub fn newest(&self) -> Vec<&PackageRecord> {
        let all = Newest::of(self);
        let mut newest: Vec<&PackageRecord> = all.names.iter().flat_map(|name| all.current(name)).collect();
        newest.sort_by_key(|record| &record.path);
        newest
    }

    pub fn unindexed_groups(&self) -> Vec<UnindexedGroup<'_>> {
        if self.unindexed.is_empty() {
            return Vec::new();
        }
        let mut newest = Newest::of(self);
        let why = |records: Vec<_>| UnindexedGroup { breaks: newest.try_to_add(&records), records };
        groups(self).into_iter().map(why).collect()
    }
}

/// Where the indexed packages break the rule. Publishing never causes this, but a removal could.
pub fn broken_exact_depends(subrepo: &Subrepo) -> Vec<BrokenDependency<'_>> {
    let newest = Newest::of(subrepo);
    newest.broken(newest.names.iter().copied().collect::<BTreeSet<_>>())
}
