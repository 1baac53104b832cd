//! Which packages belong to which module stream, what a stream needs, and what dnf's modular filtering hides.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::document::Document;
use super::module_document::{ModuleDocument, ModuleKind};
use crate::inspect::Identity;
use crate::model::VersionOrder;

/// A package as a module's artifacts spell it.
pub(super) fn artifact(Identity { name, version, arch, .. }: &Identity) -> String {
    format!("{name}-{}{version}.{arch}", if version.contains(':') { "" } else { "0:" })
}

/// A build is identified by its position in `builds`.
pub struct Modules<'a> {
    pub(super) builds: Vec<&'a ModuleDocument>,
    by_artifact: HashMap<&'a str, Vec<usize>>,
    /// By module and stream, the newest build of each series.
    newest: HashMap<&'a str, BTreeMap<&'a str, Vec<usize>>>,
    default_streams: HashMap<&'a str, &'a str>,
}

impl<'a> Modules<'a> {
    pub fn new(documents: impl IntoIterator<Item = &'a Document>) -> Self {
        let mut documents: Vec<&ModuleDocument> = documents.into_iter().filter_map(Document::module).collect();
        // Of those with one key, the last is kept.
        documents.sort_by_key(|document| document.version);
        let of_kind = |kind| documents.iter().copied().filter(move |document| document.kind == kind);
        let builds: Vec<&ModuleDocument> = of_kind(ModuleKind::Build).collect();
        let (mut by_artifact, mut lines) = (HashMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (index, &build) in builds.iter().enumerate() {
            build.artifacts.iter().for_each(|artifact| by_artifact.entry(artifact.as_str()).or_default().push(index));
            lines.insert(build.series(), index);
        }
        let mut newest = HashMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (((name, stream), ..), index) in lines {
            newest.entry(name).or_default().entry(stream).or_default().push(index);
        }
        let default_streams = of_kind(ModuleKind::Defaults).map(ModuleDocument::name_and_stream).collect();
        Self { builds, by_artifact, newest, default_streams }
    }

    /// The builds that have the package as an artifact, oldest first.
    pub(super) fn listing(&self, package: &Identity) -> &[usize] {
        let found = (!self.by_artifact.is_empty()).then(|| self.by_artifact.get(artifact(package).as_str()));
        found.flatten().map_or(&[], Vec::as_slice)
    }

    /// The module and stream of a modular package.
    pub fn stream_of(&self, package: &Identity) -> Option<(&'a str, &'a str)> {
        self.listing(package).last().map(|&index| self.builds[index].name_and_stream())
    }

    fn is_default(&self, build: &ModuleDocument) -> bool {
        self.default_streams.get(build.name.as_str()) == Some(&build.stream.as_str())
    }

    /// The newest builds of the default stream if that will do, and else of each stream that will.
    fn meeting(&self, module: &str, wanted: &BTreeSet<String>) -> Vec<usize> {
        let only_excludes = wanted.iter().all(|stream| stream.starts_with('-'));
        let admits = |stream: &str| wanted.contains(stream) || only_excludes && !wanted.contains(&format!("-{stream}"));
        let streams = self.newest.get(module).into_iter().flatten().filter(|(stream, _)| admits(stream));
        let all: Vec<usize> = streams.flat_map(|(_, builds)| builds).copied().collect();
        let default: Vec<usize> = all.iter().copied().filter(|&index| self.is_default(self.builds[index])).collect();
        if default.is_empty() { all } else { default }
    }

    /// The newest builds of a build's stream that have stopped hiding some name. dnf asks only the newest.
    fn demodularizing(&self, build: &ModuleDocument) -> impl Iterator<Item = usize> {
        let newest = self.newest[build.name.as_str()][build.stream.as_str()].iter().copied();
        newest.filter(|&index| !self.builds[index].demodularized.is_empty())
    }

    /// These builds and all that dnf needs to enable them.
    pub(super) fn with_required(&self, start: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut chosen, mut met, mut left) = (BTreeSet::new(), HashSet::new(), Vec::from_iter(start));
        while let Some(index) = left.pop() {
            if chosen.insert(index) {
                let unmet = self.builds[index].requires.iter().filter(|required| met.insert(*required));
                left.extend(unmet.flat_map(|(module, streams)| self.meeting(module, streams)));
                left.extend(self.demodularizing(self.builds[index]));
            }
        }
        chosen
    }
}

/// What modules mean for a choice among packages. A package is identified by its position in `packages`.
pub struct ModularPackages<'a> {
    modules: Modules<'a>,
    packages: Vec<&'a Identity>,
    /// For each build, its artifacts among the packages, but for sources and debug packages.
    members: Vec<Vec<usize>>,
    /// The packages that dnf does not see while only the default streams are active.
    hidden: HashSet<usize>,
    visible_by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> ModularPackages<'a> {
    pub fn new(documents: &'a [Document], packages: impl IntoIterator<Item = &'a Identity>) -> Self {
        let modules = Modules::new(documents);
        let packages = if modules.builds.is_empty() { Vec::new() } else { Vec::from_iter(packages) };
        let defaults = (0..modules.builds.len()).filter(|&index| modules.is_default(modules.builds[index]));
        let required = modules.with_required(defaults);
        let active: HashSet<_> = required.into_iter().map(|index| modules.builds[index].name_and_stream()).collect();
        let is_active = |build: &ModuleDocument| active.contains(&build.name_and_stream());
        let mut taken_names = HashSet::new();
        for build in modules.builds.iter().filter(|build| is_active(build)) {
            let is_freed = |name: &&str| {
                modules.demodularizing(build).any(|newest| modules.builds[newest].demodularized.contains(*name))
            };
            let binaries = build.artifacts.iter().filter(|artifact| !artifact.ends_with("src"));
            let names = binaries.filter_map(|artifact| artifact.rsplitn(3, '-').nth(2));
            taken_names.extend(names.filter(|name| !is_freed(name)));
        }
        let mut members = vec![Vec::new(); modules.builds.len()];
        let (mut hidden, mut visible_by_name) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
        for (index, &package) in packages.iter().enumerate().filter(|(_, package)| !package.arch.ends_with("src")) {
            let builds = modules.listing(package);
            if !["-debuginfo", "-debugsource"].iter().any(|ending| package.name.ends_with(ending)) {
                builds.iter().for_each(|&build| members[build].push(index));
            }
            let mut names = package.provides.iter().map(|provided| &provided.name).chain([&package.name]);
            let is_hidden = match builds {
                [] => names.any(|name| taken_names.contains(name.as_str())),
                _ => !builds.iter().any(|&build| is_active(modules.builds[build])),
            };
            match is_hidden {
                true => drop(hidden.insert(index)),
                false => visible_by_name.entry(package.name.as_str()).or_default().push(index),
            }
        }
        Self { modules, packages, members, hidden, visible_by_name }
    }

    pub fn stream_of(&self, package: &Identity) -> Option<(&'a str, &'a str)> {
        self.modules.stream_of(package)
    }

    pub fn hides_any(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub fn is_hidden(&self, index: usize) -> bool {
        self.hidden.contains(&index)
    }

    /// What a chosen package brings: the rest of its build, and the streams that this requires. An enabled stream hides
    /// every other package of those names, so they can come from nowhere else. A hidden package also brings the one
    /// that a plain `dnf install` of its name would take.
    pub fn brings(&self, index: usize) -> Vec<usize> {
        let Some(&package) = self.packages.get(index) else { return Vec::new() };
        let fits = |other: &usize| package.installs_beside(self.packages[*other]);
        // Later builds reuse an rpm that has not changed, and only the newest of them is brought.
        let listing = self.modules.listing(package).iter().map(|&build| (self.modules.builds[build].series(), build));
        let builds = self.modules.with_required(HashMap::<_, _>::from_iter(listing).into_values());
        let members = builds.into_iter().flat_map(|build| &self.members[build]).copied().filter(fits);
        let namesakes = self.visible_by_name.get(package.name.as_str()).filter(|_| self.is_hidden(index));
        let newest = namesakes
            .into_iter()
            .flatten()
            .copied()
            .filter(fits)
            .max_by(|&a, &b| VersionOrder::Rpm.compare(&self.packages[a].version, &self.packages[b].version));
        members.chain(newest).collect()
    }
}
