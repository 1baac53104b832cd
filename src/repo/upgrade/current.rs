//! A package of this build, in the terms of the path log.

use std::collections::{BTreeSet, HashSet};

use crate::model::{PackageName, path};
use crate::pack::{Artifact, package_format};
use crate::plan::Plan;
use crate::repo::state::{OwnedPath, PackageFacts, Role};

pub fn facts(plan: &Plan<'_>, artifact: &Artifact) -> PackageFacts {
    let (package, recipe) = (&artifact.package, artifact.recipe.clone().unwrap_or_default());
    let dev = package_format(package.format).dev_suffix();
    let mut parts = plan.parts.get(&recipe).into_iter().flat_map(|parts| &parts.0);
    let part = parts.find(|part| plan.package_name(&PackageName::new(&recipe, **part), dev) == package.name);
    let other = if package.takeover.is_transitional { Role::Transitional } else { Role::Other };
    PackageFacts {
        product: plan.matrix.name.clone(),
        prefix: plan.prefix.clone(),
        role: part.copied().map_or(other, Role::of),
        recipe,
        target: artifact.target,
        exact_depends: package.exact_depends.clone(),
        obsoletes: package.takeover.obsoletes.clone(),
        has_unknown_paths: false,
    }
}

pub fn paths(artifact: &Artifact) -> BTreeSet<OwnedPath> {
    let package = &artifact.package;
    let filled: HashSet<String> = package.absolute_paths().map(|(path, _)| path::folder(&path).into()).collect();
    let leaves = package.absolute_paths().filter(|(path, _)| !filled.contains(path));
    let files = leaves.map(|(path, entry)| (path + if entry.is_folder() { "/" } else { "" }, false));
    let links = package.alternatives.iter().map(|path| (format!("{}/{path}", package.prefix), true));
    files.chain(links).map(|(path, is_alternative)| OwnedPath { path: path.into(), is_alternative }).collect()
}
