//! Brings one subrepo of a part up to date: what comes, what stays though upstream rebuilt it, and what goes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::import::Importer;
use super::resolver::Package;
use super::select::Selection;
use super::upstream::{Candidate, UpstreamSubrepo, solvable_of};
use crate::mirror::report::Rebuilt;
use crate::mirror::state::PartState;
use crate::mirror::upstream::PartOptions;
use crate::model::{Checksum, Context, Digest, Progress, Result, wording};
use crate::repo::{Draft, Filter, PackageRecord, ProvidesIndex, Subrepo};
use crate::store::Upload;

pub struct Follower<'a, 'r, 'u> {
    /// Stands for upstream's address.
    pub source: Digest,
    pub draft: &'a mut Draft<'r>,
    pub upstream: &'a mut UpstreamSubrepo<'u>,
    pub options: &'a PartOptions,
    /// The paths that came from this source, with its checksums.
    pub files: &'a mut BTreeMap<String, Checksum>,
    pub state: &'a mut PartState,
    pub progress: &'a dyn Progress,
}

impl Follower<'_, '_, '_> {
    pub fn follow(mut self, filter: &Filter, importer: &mut Importer<'_>) -> Result<Vec<Rebuilt>> {
        self.state.lists = self.upstream.served_lists();
        self.draft.open(&self.upstream.distro, self.upstream.kind)?;
        let (known, mut rebuilt) = (std::mem::take(&mut self.state.rebuilt), Vec::new());
        // The build that we keep may need other packages than upstream's new one, so it is all resolved again.
        let (selection, lacking) = loop {
            let selection = self.upstream.select(filter, self.options)?;
            let lacking = self.lacking(&selection.kept)?;
            let mut changed = self.changed(&lacking, &known, importer);
            if changed.is_empty() {
                self.progress.phase("copy", 0);
                importer.fetch(self.upstream.kind, &self.candidates(&lacking))?;
                changed = self.changed(&lacking, &known, importer);
            }
            if changed.is_empty() {
                break (selection, lacking);
            }
            for package in changed.into_iter().rev() {
                rebuilt.push(self.set_aside(package)?);
            }
        };
        self.take_additional(&lacking)?;
        let candidates = Vec::from_iter(lacking.iter().map(|&package| &self.upstream.packages[package]));
        importer.add(self.draft, self.upstream, &candidates)?;

        let mut wanted = BTreeSet::new();
        for package in selection.kept.iter().map(|&package| &self.upstream.packages[package]) {
            let path = self.path_of(package);
            if !package.is_kept_build {
                self.files.insert(path.clone(), package.file.checksum.clone());
            }
            wanted.insert(path);
        }
        if self.upstream.metadata.is_some() {
            self.draft.open(&self.upstream.distro, self.upstream.kind)?.mark_mirrored(&wanted);
        }
        let records = selection.kept.iter().filter_map(|&package| self.upstream.packages[package].record.as_ref());
        self.draft.open(&self.upstream.distro, self.upstream.kind)?.keep_as_in(records);
        self.warn_of(&selection.uninstallable);
        self.drop_old(&selection, &wanted)?;
        rebuilt.sort_by(|a, b| a.package.name.cmp(&b.package.name));
        Ok(rebuilt)
    }

    /// Comes before the packages, since a modular rpm is refused without its module. Committing drops what is about no package.
    fn take_additional(&mut self, coming: &[Package]) -> Result<()> {
        let UpstreamSubrepo { distro, kind, packages, documents, metadata, .. } = &*self.upstream;
        let (records, mut documents) = (self.subrepo().records().to_vec(), documents.clone());
        let present = Vec::from_iter(records.iter().map(|record| &record.identity));
        if let Some(metadata) = metadata {
            let all = present.iter().copied().chain(coming.iter().map(|&package| packages[package].identity()));
            let names: HashSet<&str> = all.map(|package| package.name.as_str()).collect();
            documents.extend(metadata.advisories(|name| names.contains(name))?);
        }
        self.draft.open(distro, *kind)?.additional.replace(self.source, documents, &present);
        Ok(())
    }

    fn subrepo(&self) -> &Subrepo {
        &self.draft.subrepos[&self.upstream.distro]
    }

    fn candidates(&self, packages: &[Package]) -> Vec<&Candidate> {
        packages.iter().map(|&package| &self.upstream.packages[package]).collect()
    }

    /// A package's path in our subrepo.
    fn path_of(&self, package: &Candidate) -> String {
        let upstream = || package.record.as_ref().map(|record| record.path.clone());
        self.draft.path_of(&self.upstream.distro, package.identity()).or_else(upstream).unwrap_or_default()
    }

    /// Those that the part does not have, or may have with other content.
    fn lacking(&mut self, packages: &BTreeSet<Package>) -> Result<Vec<Package>> {
        let mut lacking = Vec::new();
        for &index in packages {
            let package = &self.upstream.packages[index];
            package.identity().clone().checked().context(|| &package.file.path)?;
            let (path, checksum) = (self.path_of(package), &package.file.checksum);
            let is_there = self.subrepo().get(&path).is_some_and(|ours| {
                let is_same = package.record.as_ref().is_some_and(|theirs| theirs.content == ours.content);
                is_same || self.files.get(&path) == Some(checksum) || *checksum == ours.sha256.into()
            });
            if !package.is_kept_build && (!is_there || self.draft.has_lost(&self.upstream.distro, &path)?) {
                lacking.push(index);
            }
        }
        Ok(lacking)
    }

    /// Those whose name and version we have published with other content. `known` ones were found so in an earlier run.
    fn changed(&self, packages: &[Package], known: &BTreeSet<Checksum>, importer: &Importer<'_>) -> Vec<Package> {
        let is_changed = |&index: &Package| {
            let (package, distro) = (&self.upstream.packages[index], &self.upstream.distro);
            let path = self.path_of(package);
            let differs = |new: &PackageRecord| {
                let fingerprint = new.fingerprint().filter(|_| new.image().is_none());
                self.draft.check_unchanged(distro, &path, Some(new.content), fingerprint).is_err()
            };
            known.contains(&package.file.checksum) || importer.record(package).is_some_and(differs)
        };
        packages.iter().copied().filter(is_changed).collect()
    }

    /// Puts the build that we have in the place of upstream's. If we have it no more, the package is taken off the list.
    fn set_aside(&mut self, index: Package) -> Result<Rebuilt> {
        let (distro, package) = (self.upstream.distro.clone(), &self.upstream.packages[index]);
        let (path, reported) = (self.path_of(package), self.upstream.reported(package));
        self.state.rebuilt.insert(package.file.checksum.clone());
        let copy = self.draft.in_every_channel(&distro).find_map(|(publication, subrepo)| {
            Some((subrepo.get(&path)?.clone(), Upload::Published(publication.path(&format!("{distro}/{path}")))))
        });
        let is_listed = self.subrepo().get(&path).is_some();
        let is_lost = self.draft.has_lost(&distro, &path)?;
        let kept = copy.filter(|(record, _)| !is_lost && (is_listed || record.image().is_none()));
        match &kept {
            Some((record, source)) => {
                if !is_listed {
                    self.draft.add(&distro, record.clone(), source.clone())?;
                    self.files.insert(path, record.sha256.into());
                }
                let package = &mut self.upstream.packages[index];
                (package.solvable, package.record) = (solvable_of(record)?, Some(record.clone()));
                (package.is_kept_build, self.upstream.has_file_lists) = (true, false);
            }
            None => drop(self.upstream.packages.remove(index)),
        }
        Ok(Rebuilt { package: reported, kept: kept.is_some() })
    }

    fn warn_of(&self, uninstallable: &[Package]) {
        if !uninstallable.is_empty() {
            self.progress.warn(&format!(
                "upstream's packages for {} cannot install {}, because of conflicts\nwhat they need is copied all the same",
                self.upstream.distro,
                wording::some_of(self.candidates(uninstallable).iter().map(|package| package.identity()), 5)
            ));
        }
    }

    /// Removes what upstream has dropped, and what `--latest` leaves out. `wanted` has the paths of the selection.
    fn drop_old(&mut self, selection: &Selection, wanted: &BTreeSet<String>) -> Result<()> {
        let names: HashSet<&String> = self.subrepo().records().iter().map(|record| &record.identity.name).collect();
        let offered = self.upstream.packages.iter().enumerate().filter(|(_, it)| names.contains(&it.identity().name));
        let mut offered: HashMap<String, Package> = offered.map(|(index, it)| (self.path_of(it), index)).collect();
        offered.retain(|path, _| self.files.contains_key(path));
        let others = || self.files.keys().filter(|path| !wanted.contains(*path));
        let mut dropped: BTreeSet<String> = others().filter(|path| !offered.contains_key(*path)).cloned().collect();
        self.subrepo()
            .add_dependents(&mut dropped, |it| self.files.contains_key(&it.path) && !wanted.contains(&it.path));

        let name = |&package: &Package| self.upstream.packages[package].identity().name.clone();
        let chosen: BTreeSet<String> = selection.chosen.iter().map(name).collect();
        // With no record of earlier runs, any name that this one does not account for may have been chosen.
        let earlier = self.state.chosen.take().unwrap_or_else(|| {
            &offered.values().map(name).collect::<BTreeSet<_>>() - &selection.kept.iter().map(name).collect()
        });
        let of_other_runs: BTreeSet<Package> =
            offered.values().copied().filter(|it| earlier.contains(&name(it)) && !chosen.contains(&name(it))).collect();
        self.state.chosen = Some(&chosen | &of_other_runs.iter().map(name).collect());
        if self.options.latest.is_some() {
            let needed = self.upstream.closure(&of_other_runs, self.options)?;
            let old = offered.into_iter().filter(|(path, package)| !wanted.contains(path) && !needed.contains(package));
            let with_old = &dropped | &old.map(|(path, _)| path).collect();
            // An old version stays for as long as clients cannot see the new one.
            let mut trial = self.subrepo().clone();
            trial.remove(&self.unless_needed(with_old.clone(), wanted));
            trial.update_index();
            if trial.unindexed.is_disjoint(wanted) {
                dropped = with_old;
            }
        }
        let dropped = self.unless_needed(dropped, wanted);
        self.files.retain(|path, _| !dropped.contains(path));
        self.draft.open(&self.upstream.distro, self.upstream.kind)?.remove(&dropped);
        Ok(())
    }

    /// Takes out what a package needs that stays and is not `wanted`, such as the operator's own.
    fn unless_needed(&self, mut dropped: BTreeSet<String>, wanted: &BTreeSet<String>) -> BTreeSet<String> {
        if dropped.is_empty() {
            return dropped;
        }
        let records = self.subrepo().records();
        let provides = ProvidesIndex::of_records(self.upstream.kind.version_order(), records.iter().map(AsRef::as_ref));
        let is_wanted = |index: usize| wanted.contains(&records[index].path);
        let others = (0..records.len()).filter(|&index| !is_wanted(index) && !dropped.contains(&records[index].path));
        for index in provides.closure_beside(others.collect::<Vec<_>>(), is_wanted) {
            dropped.remove(&records[index].path);
        }
        dropped
    }
}
