//! Which of a recipe's packages carries each of its `replaces`, `conflicts`, `provides` and `recommends`.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::Graph;
use crate::model::{Error, Format, PackageName, Part, Result, VersionOrder};
use crate::workspace::{DeclaredRelations, External, RecipePart, Reference, Related};

#[derive(Clone, Debug, Default)]
pub struct RelatedPackages {
    pub ours: BTreeSet<PackageName>,
    pub external: Vec<External>,
}

#[derive(Clone, Debug, Default)]
pub struct PlannedRelations {
    pub replaces: RelatedPackages,
    pub conflicts: RelatedPackages,
    pub provides: RelatedPackages,
    pub recommends: RelatedPackages,
    /// This and `replaced_words` are explained in `Relations`.
    pub replaced_recipes: BTreeSet<String>,
    pub replaced_words: BTreeMap<String, bool>,
}

/// Every package of one recipe, whichever targets are selected.
#[derive(Clone, Debug)]
pub struct Parts(pub Vec<Part>);

impl Parts {
    fn of(graph: &Graph<'_>, recipe: &str) -> Self {
        let node = &graph.nodes[recipe];
        let mut parts = vec![if node.per_target { Part::EveryTarget } else { Part::Whole }, Part::Newest];
        parts.extend((node.per_target && !node.recipe.is_meta()).then_some(Part::Host));
        parts.extend(node.recipe.has_dev_part().then_some(Part::Dev));
        parts.extend(graph.targets_of(recipe).filter(|_| node.per_target).map(Part::Target));
        Self(parts)
    }

    pub(super) fn of_each_recipe(graph: &Graph<'_>) -> BTreeMap<String, Self> {
        graph.nodes.keys().map(|recipe| (recipe.to_string(), Self::of(graph, recipe))).collect()
    }

    /// The package that takes the place of a part of another recipe.
    pub fn counterpart(&self, other: Part) -> Part {
        let choices = [other, Part::Whole, Part::Host];
        choices.into_iter().find(|part| self.0.contains(part)).unwrap_or(Part::EveryTarget)
    }

    /// The packages of which any install of the recipe has one.
    fn main(&self) -> Vec<Part> {
        match self.counterpart(Part::Whole) {
            Part::EveryTarget => self.0.iter().copied().filter(|part| part.target().is_some()).collect(),
            main => vec![main],
        }
    }
}

pub(super) fn plan(graph: &Graph<'_>, name: &PackageName, declared: &DeclaredRelations) -> Result<PlannedRelations> {
    let (own, mut planned) = (Parts::of(graph, &name.recipe), PlannedRelations::default());
    let is_main = own.main().contains(&name.part);
    let add_external = |list: &mut RelatedPackages, item: &Related| -> Result<()> {
        let external = item.external.clone()?;
        let is_its = if external.per_target { name.part.target().is_some() } else { is_main };
        list.external.extend(is_its.then_some(external));
        Ok(())
    };
    let named = |reference: &Reference, part: Part| PackageName::new(&reference.recipe, part);
    let counterparts = |reference: &Reference, parts: Vec<Part>| -> Vec<PackageName> {
        parts
            .into_iter()
            .filter(|part| own.counterpart(*part) == name.part)
            .map(|part| named(reference, part))
            .collect()
    };

    for item in &declared.replaces {
        match &item.recipe {
            Some(reference) if reference.wanted != RecipePart::All => {
                return Err(Error::input("`replaces` takes a whole recipe")
                    .at(&item.span)
                    .help(format!("write `{}` alone; files that move need no entry", reference.recipe)));
            }
            Some(reference) => match other_recipe(graph, name, item)? {
                Some((_, parts)) => planned.replaces.ours.extend(counterparts(reference, parts.0)),
                None if PackageName::checked_word(&reference.recipe, "recipe name").is_ok() => {
                    planned.replaced_recipes.insert(reference.recipe.clone());
                    planned
                        .replaced_words
                        .extend((is_main && item.external.is_ok()).then(|| (reference.recipe.clone(), false)));
                }
                None => add_external(&mut planned.replaces, item)?,
            },
            None => add_external(&mut planned.replaces, item)?,
        }
    }
    for item in &declared.conflicts {
        let Some((reference, parts)) = other_recipe(graph, name, item)? else {
            add_external(&mut planned.conflicts, item)?;
            continue;
        };
        let is_dev = reference.wanted == RecipePart::Dev && parts.0.contains(&Part::Dev);
        let parts = if is_dev { vec![Part::Dev] } else { parts.main() };
        planned.conflicts.ours.extend(parts.into_iter().filter(|_| is_main).map(|part| named(reference, part)));
    }
    for item in &declared.provides {
        match (other_recipe(graph, name, item)?, &item.recipe) {
            (Some((reference, parts)), _) => planned.provides.ours.extend(counterparts(reference, parts.0)),
            (None, Some(gone)) if planned.replaced_recipes.contains(&gone.recipe) => {
                // A dropped recipe's names stay in use without being told.
                planned.replaced_words.entry(gone.recipe.clone()).and_modify(|is_provided| *is_provided = true);
            }
            (None, _) => add_external(&mut planned.provides, item)?,
        }
    }
    for item in &declared.recommends {
        let Some((reference, parts)) = other_recipe(graph, name, item)? else {
            add_external(&mut planned.recommends, item)?;
            continue;
        };
        let part = parts.counterpart(match reference.wanted {
            RecipePart::All if name.part.target().is_some() => name.part,
            RecipePart::Dev => Part::Dev,
            _ => Part::Host,
        });
        // As with `depends`, no package pulls in every target unasked.
        let is_its = (is_main || part.target().is_some()) && part != Part::EveryTarget;
        planned.recommends.ours.extend(is_its.then(|| named(reference, part)));
    }
    if let Some(soname) = declared.sonames.first().filter(|_| graph.nodes[name.recipe.as_str()].recipe.is_meta()) {
        return Err(Error::input(format!("`{}` is a metapackage, so it has no {soname} to provide", name.recipe))
            .at(&graph.nodes[name.recipe.as_str()].recipe.span())
            .help("move the soname to `provides` of the recipe that builds the library"));
    }
    check_own_provides(declared, graph)?;
    if is_main {
        check_dependencies(graph, name, declared)?;
    }
    Ok(planned)
}

/// The recipe of the workspace that an item names, if any.
fn other_recipe<'r>(graph: &Graph<'_>, own: &PackageName, item: &'r Related) -> Result<Option<(&'r Reference, Parts)>> {
    match item.recipe.as_ref().filter(|reference| graph.nodes.contains_key(reference.recipe.as_str())) {
        Some(reference) if reference.recipe == own.recipe => {
            Err(Error::input(format!("`{}` names itself", own.recipe))
                .at(&item.span)
                .help(format!("remove this; for a package of that name, write {{ name = \"{}\" }}", own.recipe)))
        }
        other => Ok(other.map(|reference| (reference, Parts::of(graph, &reference.recipe)))),
    }
}

/// A conflict also holds against whatever provides the name, and so against the same recipe in another series.
fn check_own_provides(declared: &DeclaredRelations, graph: &Graph<'_>) -> Result<()> {
    let named = |item: &Related, format| {
        let is_recipe = item.recipe.as_ref().is_some_and(|word| graph.nodes.contains_key(word.recipe.as_str()));
        item.external.as_ref().ok().filter(|_| !is_recipe)?.dependency(format)
    };
    for (format, order) in [(Format::Deb, VersionOrder::Dpkg), (Format::Rpm, VersionOrder::Rpm)] {
        for provided in declared.provides.iter().filter_map(|item| named(item, format)) {
            let version = provided.version.as_ref().map(|version| version.1.as_str());
            let hits = |item: &&Related| {
                named(item, format).is_some_and(|other| {
                    other.name == provided.name && version.is_none_or(|version| other.admits(order, version))
                })
            };
            // rpm's Obsoletes match real names alone, and a deb's are given a version to that end.
            let replaces = declared.replaces.iter().filter(|item| item.recipe.is_none());
            let replaces = replaces.filter(|_| format == Format::Deb && version.is_some());
            if let Some(item) = declared.conflicts.iter().chain(replaces).find(hits) {
                let name = &provided.name;
                return Err(Error::input(format!(
                    "this also excludes the recipe's own `provides` of {name}, so two series could not be installed together"
                ))
                .at(&item.span)
                .help(format!(
                    "write replaces = [{{ name = \"{name}\" }}] and provide it with no version, or exclude only versions below the provided one"
                )));
            }
        }
    }
    Ok(())
}

/// A package that needs what it excludes, or needs two of which one excludes the other, could never be installed.
fn check_dependencies(graph: &Graph<'_>, name: &PackageName, declared: &DeclaredRelations) -> Result<()> {
    let excluded = declared.conflicts.iter().chain(&declared.replaces).filter_map(|item| item.recipe.as_ref());
    for reference in excluded.filter(|reference| reference.wanted != RecipePart::Dev) {
        let (own, other) = (name.recipe.as_str(), reference.recipe.as_str());
        let (with_own, with_other) = (pulling_in(graph, own), pulling_in(graph, other));
        let message = if with_other.contains(own) {
            format!("`{own}` depends on `{other}`, and excludes it")
        } else if with_own.contains(other) {
            format!("`{own}` excludes `{other}`, which depends on it")
        } else if let Some(user) = with_own.intersection(&with_other).next() {
            format!("`{user}` depends on `{own}` and on `{other}`, but `{own}` excludes `{other}`")
        } else {
            continue;
        };
        return Err(Error::input(message)
            .at(&reference.span)
            .help("remove this, or the entry of `depends` that leads there"));
    }
    Ok(())
}

/// A recipe, and all whose `depends` lead to it.
fn pulling_in<'g>(graph: &'g Graph<'_>, recipe: &'g str) -> BTreeSet<&'g str> {
    let (mut users, mut left) = (BTreeSet::from([recipe]), vec![recipe]);
    while let Some(needed) = left.pop() {
        let direct = graph.nodes.iter().filter(|(_, node)| node.depends.iter().any(|other| other.recipe == needed));
        left.extend(direct.map(|(user, _)| &**user).filter(|user| users.insert(*user)));
    }
    users
}
