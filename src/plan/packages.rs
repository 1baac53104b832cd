//! The packages that each recipe yields, and what each is declared to depend on.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Graph, Node};
use super::relations::{self, PlannedRelations};
use crate::model::{About, DevSuffix, Error, PackageName, Part, RecipeScripts, Result, Target};
use crate::workspace::{External, RecipePart, Reference, Test};

#[derive(Clone, Debug)]
pub struct PlannedPackage {
    pub name: PackageName,
    pub about: About,
    pub depends: BTreeSet<PackageName>,
    pub external: Vec<External>,
    pub scripts: RecipeScripts,
    pub relations: PlannedRelations,
    pub is_meta: bool,
}

pub fn plan(
    graph: &Graph<'_>,
    selected: &BTreeSet<Target>,
    all: &BTreeSet<Target>,
    series: &str,
) -> Result<Vec<PlannedPackage>> {
    let mut left: Vec<PackageName> = Vec::new();
    for (name, node) in &graph.nodes {
        let targets: Vec<Part> =
            graph.targets_of(name).filter(|target| selected.contains(target)).map(Part::Target).collect();
        let mut parts = match node.per_target {
            true if targets.is_empty() => continue,
            true => [&targets[..], &[Part::EveryTarget, Part::Newest]].concat(),
            false => vec![Part::Whole, Part::Newest],
        };
        // A test may need the shared packages of a recipe that skips every selected target.
        let of_tests = node.test_depends.iter().filter(|_| !node.per_target);
        left.extend(of_tests.filter_map(|reference| referred(graph, reference, None)));
        parts.extend(node.recipe.has_dev_part().then_some(Part::Dev));
        left.extend(parts.into_iter().map(|part| PackageName::new(name, part)));
    }
    // Following dependencies brings in host packages, even of a recipe that skips every selected target.
    let mut planned = BTreeMap::new();
    while let Some(name) = left.pop() {
        if let Entry::Vacant(slot) = planned.entry(name) {
            let package = describe(graph, slot.key(), all)?;
            left.extend(package.depends.iter().filter(|other| other.part.target().is_none()).cloned());
            slot.insert(package);
        }
    }
    check_names(graph, planned.keys(), series)?;
    Ok(planned.into_values().collect())
}

fn describe(graph: &Graph<'_>, name: &PackageName, all: &BTreeSet<Target>) -> Result<PlannedPackage> {
    let (node, target) = (&graph.nodes[name.recipe.as_str()], name.part.target());
    let own = |part| PackageName::new(&name.recipe, part);
    let declared = || node.depends.iter().filter_map(|reference| referred(graph, reference, target));
    let depends: BTreeSet<PackageName> = match name.part {
        Part::Whole | Part::Host => declared().collect(),
        Part::Target(_) => declared().chain((!node.recipe.is_meta()).then(|| own(Part::Host))).collect(),
        Part::Dev => [own(main_part(node))].into(),
        Part::EveryTarget => {
            graph.targets_of(&name.recipe).filter(|target| all.contains(target)).map(|t| own(Part::Target(t))).collect()
        }
        Part::Newest => [own(if node.per_target { Part::EveryTarget } else { Part::Whole })].into(),
    };
    let any_target = target.or_else(|| graph.targets_of(&name.recipe).next().filter(|_| node.per_target));
    let external =
        graph.resolved[&(name.recipe.clone(), any_target)].external.iter().filter(|external| match name.part {
            Part::Whole | Part::Target(_) => true,
            Part::Host => !external.per_target,
            Part::Dev | Part::EveryTarget | Part::Newest => false,
        });
    // A per-target metapackage has no package that the targets share.
    let scripts = graph.resolved[&(name.recipe.clone(), any_target)].scripts.iter().filter(|script| match name.part {
        Part::Whole => true,
        Part::Host => !script.per_target,
        Part::Target(_) => script.per_target || node.recipe.is_meta(),
        Part::Dev | Part::EveryTarget | Part::Newest => false,
    });
    let scripts = RecipeScripts(scripts.map(|script| (script.event, script.text.clone())).collect());
    let relations = relations::plan(graph, name, &graph.resolved[&(name.recipe.clone(), any_target)].relations)?;
    let mut about = node.recipe.about(&graph.variables, target, graph.matrix)?;
    match name.part {
        Part::Target(target) if !about.summary.contains(target.name()) => about.summary += &format!(" ({target})"),
        part => about.summary += part.summary_note(),
    }
    let is_meta = node.recipe.is_meta() || matches!(name.part, Part::EveryTarget | Part::Newest);
    Ok(PlannedPackage {
        name: name.clone(),
        about,
        depends,
        external: external.cloned().collect(),
        scripts,
        relations,
        is_meta,
    })
}

/// The packages that a test's own `depends` name.
pub fn for_test<'a>(graph: &'a Graph<'_>, test: &'a Test, target: Option<Target>) -> impl Iterator<Item = PackageName> {
    test.depends.iter().filter_map(move |reference| referred(graph, reference, target))
}

fn main_part(node: &Node<'_>) -> Part {
    if node.per_target { Part::Host } else { Part::Whole }
}

/// The package that a reference resolves to from a package for `target`, or from a shared one. `None` if the other
/// recipe skips that target.
pub(super) fn referred(graph: &Graph<'_>, reference: &Reference, target: Option<Target>) -> Option<PackageName> {
    let other = &graph.nodes[reference.recipe.as_str()];
    if target.is_some_and(|target| other.skipped.contains(&target))
        || graph.targets_of(&reference.recipe).next().is_none()
    {
        return None;
    }
    let part = match (reference.wanted, target) {
        (RecipePart::Dev, _) if other.recipe.has_dev_part() => Part::Dev,
        (RecipePart::All, Some(target)) if other.per_target => Part::Target(target),
        // A per-target metapackage has no part that all targets share.
        _ if other.per_target && other.recipe.is_meta() => return None,
        _ => main_part(other),
    };
    Some(PackageName::new(&reference.recipe, part))
}

fn check_names<'a>(
    graph: &Graph<'_>,
    names: impl Iterator<Item = &'a PackageName> + Clone,
    series: &str,
) -> Result<()> {
    for dev in [DevSuffix::Dev, DevSuffix::Devel] {
        let mut seen = BTreeMap::new();
        for name in names.clone() {
            let spelled = graph.matrix.package_names.spell(name, &graph.matrix.name, series, dev);
            if let Some(first) = seen.insert(spelled.clone(), &name.recipe) {
                return Err(Error::input(format!(
                    "the recipes `{first}` and `{}` both make the package `{spelled}`",
                    name.recipe
                ))
                .at(&graph.nodes[name.recipe.as_str()].recipe.span())
                .help("rename one of the two files"));
            }
        }
    }
    Ok(())
}
