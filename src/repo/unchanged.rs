//! `build --changed-only`: finds the packages that can keep the version that the channel has of them.

use std::collections::{BTreeSet, HashMap};

use super::publish::{Added, Draft};
use super::state::{BuiltDetails, PackageRecord, Subrepo, SubrepoKind};
use crate::model::{Constraint, Dependency, Format, Relation, ReleaseStage, Result, Takeover, Version};
use crate::pack::{Artifact, Package};
use crate::plan::Plan;
use crate::provenance::PROVENANCE_SUBREPO;

/// By name, the published packages that stay the newest.
type Kept<'a> = HashMap<&'a str, Published<'a>>;

#[derive(Clone, Copy)]
struct Published<'a> {
    record: &'a PackageRecord,
    built: &'a BuiltDetails,
    version: Version,
}

/// Gives each unchanged artifact its published version, and has the others pin it there. They have their takeovers.
pub fn keep_unchanged(plan: &Plan<'_>, draft: &mut Draft<'_>, artifacts: &mut [Artifact]) -> Result<()> {
    for of_subrepo in artifacts.chunk_by_mut(|a, b| a.subrepo == b.subrepo) {
        let name = of_subrepo[0].subrepo.clone();
        draft.open(&name, SubrepoKind::of(&of_subrepo[0]))?;
        let mut kept = candidates(plan, &draft.subrepos[&name]);
        for artifact @ Artifact { package, .. } in &*of_subrepo {
            let path = artifact.path(plan.matrix);
            let has_this_version = draft.in_every_channel(&name).any(|(_, all)| all.published_as(&path).is_some());
            if has_this_version || kept.get(&*package.name).is_some_and(|old| !old.is_same(package)) {
                kept.remove(&*package.name);
            }
            for broken in &package.takeover.breaks {
                let order = draft.subrepos[&name].kind.version_order();
                if kept.get(&*broken.name).is_some_and(|old| broken.admits(order, &old.record.identity.version)) {
                    kept.remove(&*broken.name);
                }
            }
        }
        drop_with_changed_pins(&mut kept, &plan.matrix.name, of_subrepo);
        of_subrepo.iter_mut().for_each(|artifact| set_versions(plan, &kept, &mut artifact.package));
    }
    Ok(())
}

/// Enters the kept packages in this release, unless no run of it has published anything.
pub fn record_kept(plan: &Plan<'_>, draft: &mut Draft<'_>, added: &[Added<'_>]) -> Result<()> {
    let version = plan.version.native();
    let documents = draft.open(PROVENANCE_SUBREPO, SubrepoKind::Provenance)?.records();
    if documents.iter().any(|record| record.identity.version == version) {
        for (name, subrepo) in &mut draft.subrepos {
            let of_subrepo = added.iter().filter(|item| item.artifact.subrepo == *name);
            subrepo.keep_until(of_subrepo.map(|item| (&*item.path, &*version)));
        }
    }
    Ok(())
}

/// The newest indexed version of each name up to the one that is built, where that is an earlier one of this series.
fn candidates<'a>(plan: &Plan<'_>, subrepo: &'a Subrepo) -> Kept<'a> {
    let (order, version, series) = (subrepo.kind.version_order(), plan.version.native(), plan.version.product.series());
    let is_served =
        |record: &PackageRecord| !subrepo.unindexed.contains(&record.path) || record.identity.version == version;
    let all = subrepo.records().iter().map(AsRef::as_ref).filter(|record| is_served(record));
    let mut all: Vec<&PackageRecord> =
        all.filter(|record| order.compare(&record.identity.version, &version).is_le()).collect();
    all.sort_by(|a, b| order.compare(&a.identity.version, &b.identity.version));
    let mut newest = HashMap::new();
    for record in all {
        // Clients take a successor in place of the older versions.
        for old in record.takeover().into_iter().flat_map(|takeover| &takeover.obsoletes) {
            let is_older = |other: &&PackageRecord| other.identity.version != record.identity.version;
            if newest.get(old.as_str()).is_some_and(is_older) {
                newest.remove(old.as_str());
            }
        }
        newest.insert(record.identity.name.as_str(), record);
    }
    let may_stay = |old: &Published<'_>| {
        // `stable` takes no pre-release.
        let is_promotable = plan.version.stage != ReleaseStage::Final || old.version.stage == ReleaseStage::Final;
        is_promotable
            && old.version != plan.version
            && (&old.built.product, &old.built.series) == (&plan.matrix.name, &series)
    };
    let published = |(name, record): (&'a str, &'a PackageRecord)| {
        let version = Version::from_native(&record.identity.version)?;
        Some((name, Some(Published { record, built: record.built.as_ref()?, version }).filter(may_stay)?))
    };
    newest.into_iter().filter_map(published).collect()
}

impl Published<'_> {
    /// Whether this is what the package would be under this version and with these pins.
    fn is_same(self, package: &Package) -> bool {
        let new = Some(Constraint(Relation::Below, package.version.native()));
        let under_this_version = |broken: &Dependency| match broken.version == new {
            true => Dependency::versioned(&broken.name, Relation::Below, self.version.native()),
            false => broken.clone(),
        };
        let breaks = package.takeover.breaks.iter().map(under_this_version).collect();
        let takeover = Takeover { breaks, ..package.takeover.clone() };
        let older_pins = self.built.older_pins.clone();
        Package { version: self.version, older_pins, takeover, ..package.clone() }.fingerprint()
            == self.built.fingerprint
    }
}

/// The packages that must have the same version as this one.
fn tied_to(package: &Package) -> impl Iterator<Item = &String> {
    let described = package
        .debug
        .iter()
        .flat_map(|debug| debug.executables.values().map(|executable| &executable.package).chain([&debug.of]));
    described.chain(&package.relations.provided_packages).chain(&package.relations.replaced_packages)
}

/// Drops each package that pins one which is not kept at that version, and so on.
fn drop_with_changed_pins(kept: &mut Kept<'_>, product: &str, artifacts: &[Artifact]) {
    let built: BTreeSet<&str> = artifacts.iter().map(|artifact| artifact.package.name.as_str()).collect();
    let version_of = |name: &str| kept.get(name).map(|old| &old.record.identity.version);
    // Each user, what it needs, and at which version.
    let mut needs = Vec::new();
    for (&user, old) in &*kept {
        for needed in old.record.identity.depends.iter().flatten() {
            if let Some(Constraint(Relation::Exactly, version)) = &needed.version
                && needed.name.starts_with(product)
                && (*version == old.record.identity.version || old.record.pins_older(&needed.name))
            {
                needs.push((user, needed.name.as_str(), Some(version)));
            }
        }
    }
    for Artifact { package, .. } in artifacts {
        // Every wheel pins the top one, whose extras pin the rest.
        let first_wheel = Some(&artifacts[0].package.name).filter(|_| package.format == Format::Wheel);
        for other in tied_to(package).chain(first_wheel).filter(|other| built.contains(other.as_str())) {
            needs.push((&package.name, other, version_of(&package.name)));
            needs.push((other, &package.name, version_of(other)));
        }
    }
    let (mut users, mut changed) = (HashMap::<&str, Vec<&str>>::new(), Vec::new());
    for (user, needed, version) in needs {
        users.entry(needed).or_default().push(user);
        changed.extend((version_of(needed) != version).then_some(user));
    }
    while let Some(name) = changed.pop() {
        if kept.remove(name).is_some() {
            changed.extend(users.remove(name).into_iter().flatten());
        }
    }
}

fn set_versions(plan: &Plan<'_>, kept: &Kept<'_>, package: &mut Package) {
    if let Some(old) = kept.get(&*package.name) {
        (package.version, package.file_time) = (old.version, plan.file_time_of(old.version));
        (package.takeover, package.older_pins) = (old.built.takeover.clone(), old.built.older_pins.clone());
    } else if package.format != Format::Wheel {
        let pin = |name: &String| Some((name.clone(), kept.get(name.as_str())?.version.native()));
        package.older_pins = package.exact_depends.iter().filter_map(pin).collect();
    }
}
