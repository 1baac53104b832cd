//! Modulefiles, and a tarball's script to source. Both find the prefix from their own place.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use minijinja::value::Serde;

use crate::model::{Entry, Part, Result, Target, path, template};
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

/// The folders of Python modules among these files, with the one that is to be searched first at the end.
fn python_folders(files: &[Entry]) -> Vec<&str> {
    let is_site = |entry: &&Entry| match entry.path.splitn(4, '/').collect::<Vec<_>>()[..] {
        ["lib" | "lib64", python, "site-packages" | "dist-packages"] if python.starts_with("python3") => {
            // An interpreter in the prefix finds its own modules, which are not for another.
            let library = path::join(path::folder(&entry.path), "os.py");
            files.iter().all(|other| other.path != library)
        }
        _ => false,
    };
    let sites: BTreeSet<&str> = files.iter().filter(is_site).map(|entry| entry.path.as_str()).collect();
    sites.into_iter().chain(["lib/python"]).collect()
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

pub fn script(plan: &Plan<'_>, column: &Column, targets: &BTreeSet<Target>, files: &[Entry]) -> Result<Option<Entry>> {
    let of_target = |target: Target| {
        let packages =
            column.packages.iter().filter(move |planned| planned.name.part.target().is_none_or(|own| own == target));
        (target, variables(plan, packages))
    };
    // Where no target has a package of its own, the script names none, so that their tarballs are equal.
    let has_choice =
        column.packages.iter().any(|planned| planned.name.part.target().is_some_and(|own| targets.contains(&own)));
    let choices: Vec<_> = targets.iter().copied().filter(|_| has_choice).map(of_target).collect();
    let shared = variables(plan, column.packages.iter().filter(|planned| planned.name.part.target().is_none()));
    let values = context!(targets => Serde(choices), shared => Serde(shared), python => Serde(python_folders(files)));
    let script = || Ok(Entry::generated("env.sh", 0o644, template::render("environment/env.sh", &values)?));
    (plan.matrix.modulefiles.is_some() && !targets.is_empty()).then(script).transpose()
}
