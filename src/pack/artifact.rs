//! Everything that a build has to publish, described but not yet written.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::wheel::write;
use crate::build::Outcome;
use crate::inspect::Identity;
use crate::model::{About, Format, Package, Part, Result, Target, Version};
use crate::plan::{Column, Plan, Planned};
use crate::repo::index::{apt, rpm_md};
use crate::repo::state::SubrepoKind;
use crate::split::Split;

pub struct Artifact {
    pub subrepo: String,
    pub kind: SubrepoKind,
    pub package: Package,
    pub recipe: Option<String>,
    pub target: Option<Target>,
    pub is_meta: bool,
    /// It stands for every target of the matrix as that was when it was first published.
    pub is_for_every_target: bool,
}

impl Artifact {
    pub fn identity(&self) -> Identity {
        let arch = if self.package.format == Format::Deb { apt::MAIN_ARCH } else { rpm_md::MAIN_ARCH };
        Identity {
            name: self.package.name.clone(),
            version: self.package.version.native(),
            arch: arch.into(),
            ..Identity::default()
        }
    }

    /// On its subrepo.
    pub fn path(&self, plan: &Plan<'_>) -> String {
        match self.package.format {
            Format::Deb => apt::pool_path(&self.identity()),
            Format::Rpm => rpm_md::pool_path(&self.identity()),
            Format::Wheel => format!("{}/{}", self.package.name, write::file_name(&self.package)),
            Format::Tarball => {
                let (suffix, ending) =
                    (self.target.map_or("multiarch", Target::name), plan.matrix.output.tarballs.codec.extension());
                format!("{}-{}-{suffix}.tar.{ending}", plan.matrix.name, self.package.version.portable())
            }
        }
    }

    pub fn set_version(&mut self, version: Version, file_time: u32) {
        (self.package.version, self.package.file_time) = (version, file_time);
    }
}

pub fn gather(plan: &Plan<'_>, splits: &BTreeMap<&str, Split<'_>>, outcomes: &[Outcome]) -> Result<Vec<Artifact>> {
    let cells = plan.columns.iter().flat_map(|column| column.packages.iter().map(move |planned| (column, planned)));
    let split_of = |column: &Column| &splits[column.distro.root.as_str()];
    // A package whose task failed has no payload.
    let is_built = |(column, planned): &(&Column, &Planned)| {
        planned.is_meta || split_of(column).payloads.contains_key(&planned.name)
    };
    let artifact = |(column, planned): (&Column, &Planned)| {
        Ok(Artifact {
            subrepo: column.distro.id.clone(),
            kind: column.distro.manager.into(),
            package: split_of(column).package(plan, column, planned)?,
            recipe: Some(planned.name.recipe.clone()),
            target: planned.name.part.target(),
            is_meta: planned.is_meta,
            is_for_every_target: planned.name.part == Part::EveryTarget,
        })
    };
    let mut artifacts =
        cells.filter(is_built).collect::<Vec<_>>().into_par_iter().map(artifact).collect::<Result<Vec<_>>>()?;
    if let Some(column) = plan.portable.as_ref().filter(|_| plan.matrix.output.formats.contains(&Format::Tarball)) {
        artifacts.extend(tarballs(plan, column, split_of(column), &whole_targets(plan, column, outcomes))?);
    }
    if let Some((column, whole)) = plan.portable.as_ref().zip(plan.whole_portable.as_ref())
        && plan.matrix.output.formats.contains(&Format::Wheel)
    {
        artifacts.extend(split_of(column).wheels(plan, column, whole)?.into_iter().map(|wheel| Artifact {
            subrepo: SubrepoKind::WHEELS.into(),
            kind: SubrepoKind::Pip,
            package: Package { file_time: plan.file_time(), ..wheel.package },
            recipe: wheel.of.map(|name| name.recipe.clone()),
            target: wheel.of.and_then(|name| name.part.target()),
            is_meta: wheel.is_meta,
            is_for_every_target: wheel.of.is_none(),
        }));
    }
    Ok(artifacts)
}

/// The column's targets for which no task is missing.
fn whole_targets(plan: &Plan<'_>, column: &Column, outcomes: &[Outcome]) -> BTreeSet<Target> {
    let missing = plan
        .tasks
        .iter()
        .zip(outcomes)
        .filter(|(task, outcome)| task.root.name == column.distro.root && outcome.staged_tree().is_none());
    let missing: Vec<Option<Target>> = missing.map(|(task, _)| task.target).collect();
    column
        .targets
        .iter()
        .copied()
        .filter(|&target| !missing.contains(&None) && !missing.contains(&Some(target)))
        .collect()
}

fn tarballs(plan: &Plan<'_>, column: &Column, split: &Split<'_>, targets: &BTreeSet<Target>) -> Result<Vec<Artifact>> {
    let has_multiarch = *targets == column.all_targets && targets.len() > 1;
    let wanted: Vec<Option<Target>> = targets.iter().copied().map(Some).chain(has_multiarch.then_some(None)).collect();
    let tarball = |target: Option<Target>| {
        let suffix = target.map_or("multiarch", Target::name);
        let files =
            split.prefix_for(plan, column, &target.map_or_else(|| targets.clone(), |target| [target].into()))?;
        let about = About { summary: format!("The whole prefix ({suffix})"), ..About::default() };
        let package =
            Package::plain(Format::Tarball, format!("{}-{suffix}", plan.matrix.name), plan.version, about, files);
        Ok(Artifact {
            subrepo: SubrepoKind::TARBALLS.into(),
            kind: SubrepoKind::Tarball,
            package: Package { file_time: plan.file_time(), prefix: plan.prefix.clone(), ..package },
            recipe: None,
            target,
            is_meta: false,
            is_for_every_target: target.is_none(),
        })
    };
    let mut tarballs = wanted.into_par_iter().map(tarball).collect::<Result<Vec<_>>>()?;
    tarballs.retain(|artifact| !artifact.package.files.is_empty());
    Ok(tarballs)
}
