//! Gives a build's debs and rpms what they take over, and enters them in the path log.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::backfill::{Backfill, InChannel};
use super::earlier::{Earlier, EarlierNames};
use super::later::Later;
use super::stranded::Stranded;
use super::successors::Successors;
use super::takeovers::Comparison;
use super::{current, owners, stranded};
use crate::model::{DevSuffix, Error, PackageName, Part, Progress, Result, unless_damaged};
use crate::pack::{Artifact, add_transitional};
use crate::plan::Plan;
use crate::repo::publish::{Added, Draft};
use crate::repo::state::{LogWriter, PathLog, Repository, Role, SubrepoKind};

pub struct Upgrades<'a> {
    plan: &'a Plan<'a>,
    repository: &'a Repository<'a>,
    progress: &'a dyn Progress,
    /// The words under `replaces` that never named a recipe here.
    foreign: BTreeSet<String>,
    /// The draft's path logs, by subrepo.
    logs: BTreeMap<String, PathLog>,
    stranded: BTreeMap<String, Stranded>,
    warnings: BTreeSet<String>,
}

impl<'a> Upgrades<'a> {
    /// A package that is published already keeps what it took over then, whatever came after it.
    pub fn derive(
        plan: &'a Plan<'a>,
        repository: &'a Repository<'a>,
        draft: &mut Draft<'_>,
        artifacts: &mut Vec<Artifact>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let (foreign, (logs, stranded, warnings)) = (never_recipes(plan, draft, artifacts)?, Default::default());
        let mut upgrades = Self { plan, repository, progress, foreign, logs, stranded, warnings };
        for of_subrepo in artifacts.chunk_by_mut(|a, b| a.subrepo == b.subrepo).filter(|all| all[0].manager.is_some()) {
            let name = of_subrepo[0].subrepo.clone();
            draft.open(&name, SubrepoKind::of(&of_subrepo[0]))?;
            let subrepos: Vec<InChannel<'_>> = draft.in_every_channel(&name).collect();
            let (new, own) = (upgrades.recall(&name, &subrepos, of_subrepo)?, subrepos[0].1);
            let is_absent = |artifact: &Artifact| own.get(&artifact.path(plan.matrix)).is_none();
            if !own.unindexed.is_empty() || of_subrepo.iter().any(is_absent) {
                upgrades.compare(&name, &subrepos, of_subrepo, &new)?;
            }
        }
        add_transitional(artifacts);
        // An earlier run of this version may have had other successors at hand.
        artifacts.retain(|artifact @ Artifact { subrepo, package, .. }| {
            let is_unchanged =
                || draft.check_unchanged(subrepo, &artifact.path(plan.matrix), None, Some(package.fingerprint()));
            !package.takeover.is_transitional || is_unchanged().is_ok()
        });
        upgrades.warnings.iter().for_each(|warning| progress.warn(warning));
        Ok(upgrades)
    }

    /// Gives the published artifacts their recorded takeovers, and returns the positions of the others.
    fn recall(&self, name: &str, subrepos: &[InChannel<'_>], artifacts: &mut [Artifact]) -> Result<BTreeSet<usize>> {
        let (mut new, mut retired) = (BTreeSet::new(), BTreeMap::<_, HashMap<String, usize>>::new());
        for (index, artifact) in artifacts.iter_mut().enumerate() {
            let path = artifact.path(self.plan.matrix);
            let once = subrepos.iter().find_map(|(place, subrepo)| Some((*place, subrepo.published_as(&path)?.1)));
            if let Some(record) = subrepos.iter().find_map(|(_, subrepo)| subrepo.get(&path)) {
                artifact.package.takeover = record.takeover().cloned().unwrap_or_default();
            } else if let Some((publication, fingerprint)) = once {
                if fingerprint != Some(artifact.package.fingerprint()) {
                    retired.entry(publication).or_default().insert(path, index);
                }
            } else {
                new.insert(index);
            }
        }
        for (publication, mut wanted) in retired {
            self.repository.visit_past_records(publication, name, |record| {
                if let Some(index) = wanted.remove(&record.path) {
                    artifacts[index].package.takeover = record.takeover().cloned().unwrap_or_default();
                }
                Ok(!wanted.is_empty())
            })?;
            // The snapshots with their records have expired. The path log gives what it gave then.
            new.extend(wanted.into_values());
        }
        // The name was transitional in this version, and a package that is made under it is another.
        artifacts.iter_mut().for_each(|artifact| artifact.package.takeover.is_transitional = false);
        Ok(new)
    }

    /// Every channel counts: a version is the same in all of them, and clients go from one to another.
    pub(super) fn read_logs(
        &mut self,
        name: &str,
        subrepos: &[InChannel<'_>],
        will_write: bool,
    ) -> Result<Vec<PathLog>> {
        let (plan, repository, mut logs) = (self.plan, self.repository, Vec::new());
        for (publication, subrepo) in subrepos {
            let log = unless_damaged(repository.path_log(publication, subrepo))?;
            self.warnings.extend(log.is_none().then(|| {
                format!("a path log of `{publication}` is damaged, so the paths are read from its packages again")
            }));
            logs.push(log.unwrap_or_default());
        }
        if will_write {
            let entries = Backfill { plan, repository, progress: self.progress }.entries(name, subrepos, &logs)?;
            logs[0].unsaved.extend(entries.into_iter().map(Arc::new));
        }
        Ok(logs)
    }

    fn compare(
        &mut self,
        name: &str,
        subrepos: &[InChannel<'_>],
        artifacts: &mut [Artifact],
        new: &BTreeSet<usize>,
    ) -> Result<()> {
        let (plan, subrepo, mut logs) = (self.plan, subrepos[0].1, self.read_logs(name, subrepos, !new.is_empty())?);
        let (order, version, series) =
            (subrepo.kind.version_order(), plan.version.native(), plan.version.product.series());
        let (mut earlier, mut later) = (EarlierNames::new(), Later::default());
        let mut beside = Vec::new();
        owners::replay(artifacts, &logs, |logged, takers| {
            let is_ours = logged.facts.product == plan.matrix.name && logged.facts.role != Role::Transitional;
            let position = order.compare(logged.version, &version);
            if is_ours && position.is_lt() {
                earlier
                    .entry(logged.name)
                    .or_insert_with(|| Earlier::new(&logged))
                    .add(order, &series, &logged, takers);
            } else if is_ours && position.is_gt() && logged.series == series {
                later.add(&logged, takers);
            } else if is_ours && position.is_eq() {
                let takers = takers.iter().map(|(index, _)| *index).filter(|index| new.contains(index));
                beside.extend(takers.map(|index| (logged.name, &logged.facts.recipe, index)));
            }
        });
        refuse_shared_paths(subrepos, artifacts, &beside)?;
        self.warnings.extend(later.warning(subrepos, artifacts, new));
        let successors = Successors::new(plan, artifacts, &earlier);
        // A recipe that is left out may be the successor.
        if !plan.is_partial() {
            stranded::note(&mut self.stranded, plan.channel, subrepo, artifacts, &earlier, &successors);
        }
        let comparison = Comparison { plan, subrepos, artifacts, new, earlier: &earlier, successors: &successors };
        for (index, takeover) in comparison.takeovers() {
            let package = &mut artifacts[index].package;
            package.takeover = takeover;
            for word in package.relations.replaced_recipes.intersection(&self.foreign) {
                package
                    .takeover
                    .foreign
                    .extend(package.relations.replaced_words.contains_key(word).then(|| word.clone()));
                self.warnings.insert(format!(
                    "`replaces` names `{word}`, which no release here had as a recipe, so it is taken for a package of \
                     another repository\nif that is meant, write {{ name = \"{word}\" }}"
                ));
            }
        }
        self.logs.insert(name.into(), logs.swap_remove(0));
        Ok(())
    }

    /// Enters the new packages in the draft's path logs. Returns the recipes that are stranded.
    pub fn record(mut self, draft: &mut Draft<'_>, added: &[Added<'_>]) -> Vec<Stranded> {
        let version = self.plan.version.native();
        for of_subrepo in added.chunk_by(|a, b| a.artifact.subrepo == b.artifact.subrepo) {
            let name = &of_subrepo[0].artifact.subrepo;
            let new = of_subrepo.iter().filter(|item| item.is_new).map(|item| item.artifact);
            let new: BTreeMap<&str, &Artifact> =
                new.map(|artifact| (artifact.package.name.as_str(), artifact)).collect();
            let log = self.logs.remove(name).filter(|_| !new.is_empty());
            let (Some(mut log), Some(subrepo)) = (log, draft.subrepos.get_mut(name)) else { continue };
            let mut writer = LogWriter::after(&log, |name| new.contains_key(name));
            for (name, artifact) in &new {
                writer.add(name, &version, current::facts(self.plan, artifact), current::paths(artifact));
            }
            log.unsaved.extend(writer.entries.into_iter().map(Arc::new));
            (subrepo.path_log, subrepo.unsaved_paths) = log.into_objects();
        }
        self.stranded.into_values().collect()
    }
}

/// The split sees only the recipes of this run, and an earlier run may have published others under the same version.
/// `beside` has those packages and their recipes, each with the position of a new artifact that has one of its paths.
fn refuse_shared_paths(
    subrepos: &[InChannel<'_>],
    artifacts: &[Artifact],
    beside: &[(&str, &String, usize)],
) -> Result<()> {
    for &(name, recipe, index) in beside {
        let (new, mut records) = (&artifacts[index], subrepos.iter().flat_map(|(_, subrepo)| subrepo.records()));
        let version = new.package.version.native();
        if new.recipe.as_ref() != Some(recipe)
            && artifacts.iter().all(|other| other.package.name != name)
            && records.any(|record| record.identity.name == name && record.identity.version == version)
        {
            return Err(Error::job(format!(
                "{} has a path of {name}, which is published as {version} too",
                new.package.name
            ))
            .help(format!("keep each path in one recipe; if it has left `{recipe}`, build with `--release next`")));
        }
    }
    Ok(())
}

/// Every distro is asked, or one that joins the matrix would take a dropped recipe `lz4` for its own lz4.
fn never_recipes(plan: &Plan<'_>, draft: &mut Draft<'_>, artifacts: &[Artifact]) -> Result<BTreeSet<String>> {
    let words = artifacts.iter().flat_map(|artifact| &artifact.package.relations.replaced_recipes);
    let mut words: BTreeSet<String> = words.cloned().collect();
    let distros = draft.known_subrepos().filter(|(_, kind)| kind.manager().is_some());
    for (name, kind) in distros.map(|(name, kind)| (name.clone(), kind)).collect::<BTreeMap<_, _>>() {
        if !words.is_empty() {
            draft.open(&name, kind)?;
        }
        for (_, subrepo) in draft.in_every_channel(&name) {
            words.retain(|word| {
                let newest = plan.package_name(&PackageName::new(word, Part::Newest), DevSuffix::Dev);
                let mut built = subrepo.records().iter().filter_map(|record| record.built.as_ref());
                !built.any(|built| built.product == plan.matrix.name && built.recipe.as_ref() == Some(word))
                    && subrepo.retired().iter().all(|old| old.name != newest)
            });
        }
    }
    Ok(words)
}
