//! Modulefiles, and a tarball's script to source. Both find the prefix from their own place.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use minijinja::value::Serde;

use crate::model::{Entry, Part, Result, Target, template};
use crate::plan::{Column, Plan, PlannedPackage};

/// The variables that these packages' recipes set. Each value is split where it names the prefix.
fn variables<'a>(
    plan: &'a Plan<'_>,
    packages: impl IntoIterator<Item = &'a PlannedPackage>,
) -> BTreeMap<&'a String, Vec<&'a str>> {
    let has_module = |planned: &&PlannedPackage| matches!(planned.name.part, Part::Whole | Part::Target(_));
    let recipes = packages
        .into_iter()
        .filter(has_module)
        .map(|planned| plan.recipe(&planned.name.recipe, planned.name.part.target()));
    recipes
        .flat_map(|recipe| &recipe.module_variables)
        .map(|(name, value)| (name, value.split(&plan.prefix).collect()))
        .collect()
}

/// Only packages that users install by name have one. It also sets the variables of their dependencies.
pub fn modulefile(plan: &Plan<'_>, column: &Column, planned: &PlannedPackage) -> Result<Option<Entry>> {
    module(plan, column, planned, "")
}

/// The same module for Lmod alone, which cannot read Tcl from every path that a tarball may be unpacked in.
pub fn lua_modulefile(plan: &Plan<'_>, column: &Column, planned: &PlannedPackage) -> Result<Option<Entry>> {
    module(plan, column, planned, ".lua")
}

fn module(plan: &Plan<'_>, column: &Column, planned: &PlannedPackage, ending: &str) -> Result<Option<Entry>> {
    let (Some(folder), Part::Whole | Part::Target(_)) = (&plan.matrix.modulefiles, planned.name.part) else {
        return Ok(None);
    };
    let (name, gfx) =
        (format!("{}-{}", plan.matrix.name, planned.name.recipe), planned.name.part.target().map(Target::name));
    let path = format!(
        "{folder}/{name}/{}{}{ending}",
        plan.version.product.series(),
        gfx.map(|gfx| format!("-{gfx}")).unwrap_or_default()
    );
    let needed = column.closure(planned).into_iter().filter(|other| other.name != planned.name);
    let values = context!(
        name, gfx, depth => path.split('/').count(), summary => &planned.about.summary,
        variables => Serde(variables(plan, needed.chain([planned]))),
    );
    let text = template::render(&format!("environment/modulefile{ending}"), &values)?;
    Ok(Some(Entry::generated(path, 0o644, text)))
}

pub fn script(plan: &Plan<'_>, column: &Column, targets: &BTreeSet<Target>) -> Result<Option<Entry>> {
    let of_target = |target: Target| {
        let packages =
            column.packages.iter().filter(move |planned| planned.name.part.target().is_none_or(|own| own == target));
        (target, variables(plan, packages))
    };
    let values = context!(targets => Serde(targets.iter().copied().map(of_target).collect::<Vec<_>>()));
    let script = || Ok(Entry::generated("env.sh", 0o644, template::render("environment/env.sh", &values)?));
    (plan.matrix.modulefiles.is_some() && !targets.is_empty()).then(script).transpose()
}
