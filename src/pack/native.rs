//! What the packages that a distro's package manager installs have in common.

use rayon::prelude::*;

use super::artifact::{Artifact, BuildOutput};
use super::package::Package;
use super::relations;
use crate::model::{DevSuffix, Distro, FileList, Format, Part, Result, Scripts};
use crate::plan::{Column, Plan, PlannedPackage};
use crate::split::{Payload, Split, alternatives};

/// One planned package of one distro.
pub struct NativePackage<'a> {
    pub plan: &'a Plan<'a>,
    pub split: &'a Split<'a>,
    pub distro: &'a Distro,
    pub planned: &'a PlannedPackage,
    /// Empty for a metapackage.
    pub payload: &'a Payload,
}

/// The packages of each distro that takes `format`. `finish` adds what is particular to that format.
pub fn native_artifacts(
    output: &BuildOutput<'_>,
    format: Format,
    dev: DevSuffix,
    finish: impl Fn(&NativePackage<'_>, &mut Package) + Sync,
) -> Result<Vec<Artifact>> {
    let (plan, empty) = (output.plan, Payload::default());
    let columns = plan.columns.iter().filter(|column| column.distro.manager.format() == format);
    let cells: Vec<_> =
        columns.flat_map(|column| column.packages.iter().map(move |planned| (column, planned))).collect();
    let artifact = |(column, planned): (&Column, &PlannedPackage)| {
        let (split, distro, name) = (output.split_of(column), &column.distro, &planned.name);
        // A package whose task failed has no payload.
        let Some(payload) = planned.is_meta.then_some(&empty).or(split.payloads.get(name)) else { return Ok(None) };
        let mut package = Package {
            prefix: plan.prefix.clone(),
            files: split.files_of(plan, column, planned)?,
            system: payload.system.files.clone(),
            config: &payload.config | &payload.system.config,
            recipe_scripts: planned.scripts.clone(),
            exact_depends: split.exact_depends_of(planned).map(|other| plan.package_name(other, dev)).collect(),
            depends: planned.external.iter().filter_map(|external| external.dependency(format)).collect(),
            relations: relations::declared(plan, &planned.relations, format, dev),
            alternatives: payload.alternatives.clone(),
            scripts: scripts(plan, planned, payload)?,
            file_time: plan.file_time(),
            ..Package::plain(
                format,
                plan.package_name(name, dev),
                plan.version,
                planned.about.clone(),
                FileList::default(),
            )
        };
        package.depends.extend(payload.python.iter().flat_map(|python| python.on_interpreter(format)));
        finish(&NativePackage { plan, split, distro, planned, payload }, &mut package);
        Ok(Some(Artifact {
            subrepo: distro.id.clone(),
            manager: Some(distro.manager),
            package,
            recipe: Some(name.recipe.clone()),
            target: name.part.target(),
            is_meta: planned.is_meta,
            is_for_every_target: name.part == Part::EveryTarget,
        }))
    };
    cells.into_par_iter().filter_map(|cell| artifact(cell).transpose()).collect()
}

fn scripts(plan: &Plan<'_>, planned: &PlannedPackage, payload: &Payload) -> Result<Scripts> {
    let Some(target) = planned.name.part.target().filter(|_| !planned.is_meta) else { return Ok(Scripts::default()) };
    let stem = alternatives::stem(&plan.matrix.name, &plan.version.product.series(), &planned.name.recipe);
    alternatives::scripts(&stem, target, &payload.alternatives)
}
