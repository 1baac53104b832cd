//! Which packages take the place of those that the workspace no longer makes.

use std::collections::{BTreeMap, BTreeSet};

use super::earlier::{Earlier, EarlierNames};
use crate::model::{DebugContents, DevSuffix, PackageName, Part};
use crate::pack::{Artifact, package_format};
use crate::plan::Plan;
use crate::repo::state::Role;

pub struct Successors<'a> {
    plan: &'a Plan<'a>,
    artifacts: &'a [Artifact],
    dev: DevSuffix,
    /// The names that are no longer made.
    pub gone: BTreeMap<&'a str, &'a Earlier<'a>>,
    /// For each recipe of those, the recipes that took its place.
    recipes: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// For the debug package of a gone package, those of its successors.
    debug_packages: BTreeMap<&'a str, BTreeSet<String>>,
}

/// Other series stay as they are, but a name without a series belongs to all.
fn is_in_reach(old: &Earlier<'_>) -> bool {
    old.is_of_this_series || old.facts.role == Role::Newest
}

impl<'a> Successors<'a> {
    /// `artifacts` are those of one subrepo.
    pub fn new(plan: &'a Plan<'a>, artifacts: &'a [Artifact], earlier: &'a EarlierNames<'a>) -> Self {
        let dev = package_format(artifacts[0].package.format).dev_suffix();
        let made = &plan.every_name(dev) | &artifacts.iter().map(|new| new.package.name.clone()).collect();
        let stays = |Earlier { facts, takers, .. }: &Earlier<'_>| {
            let is_built = |new: &Artifact| new.recipe.as_ref() == Some(&facts.recipe) && new.target == facts.target;
            let (parts, part) = (plan.parts.get(&facts.recipe).map_or(&[][..], |parts| &parts.0), facts.part());
            match facts.role {
                // A debug package holds nothing back, and only a build shows whether there still is one.
                Role::Other => takers.is_empty() || parts.contains(&part) && !artifacts.iter().any(is_built),
                // A target that left the matrix has no successor, and is retired by hand.
                Role::Target => parts.contains(&Part::EveryTarget) && !parts.contains(&part),
                _ => false,
            }
        };
        let all = earlier.iter().map(|(name, old)| (*name, old));
        let gone = all.filter(|(name, old)| is_in_reach(old) && !made.contains(*name) && !stays(old)).collect();
        let mut successors =
            Self { plan, artifacts, dev, gone, recipes: BTreeMap::new(), debug_packages: BTreeMap::new() };
        successors.recipes = successors.of_recipes(earlier);
        successors.debug_packages = successors.of_debug_packages(earlier);
        successors.gone.extend(successors.debug_packages.keys().map(|&name| (name, &earlier[name])));
        successors
    }

    /// A debug package follows its package. Its paths hold the recipe's name, so they do not show a renamed one.
    fn of_debug_packages(&self, earlier: &'a EarlierNames<'a>) -> BTreeMap<&'a str, BTreeSet<String>> {
        let ending = DebugContents::ending(self.artifacts[0].package.format);
        let following = |(&name, old): (&&'a str, &Earlier<'_>)| {
            let described = name.strip_suffix(ending).filter(|described| self.gone.contains_key(*described))?;
            let successors = self.of(described);
            let new = self.artifacts.iter().map(|new| &new.package);
            let new = new.filter(|new| new.debug.as_ref().is_some_and(|debug| successors.contains(&debug.of)));
            let names: BTreeSet<String> = new.map(|new| new.name.clone()).collect();
            (old.facts.role == Role::Other && !names.is_empty()).then_some((name, names))
        };
        earlier.iter().filter_map(following).collect()
    }

    /// A recipe succeeds one that it `replaces` or has files of, and all that this one once succeeded.
    fn of_recipes(&self, earlier: &'a EarlierNames<'a>) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
        let mut direct = BTreeMap::<&str, BTreeSet<&str>>::new();
        for artifact in self.artifacts {
            for old in &artifact.package.relations.replaced_recipes {
                direct.entry(old).or_default().extend(artifact.recipe.as_deref());
            }
        }
        for &old in self.gone.values().filter(|old| old.facts.role != Role::Other) {
            let takers = old.takers.keys().filter_map(|&index| self.artifacts[index].recipe.as_deref());
            direct.entry(&old.facts.recipe).or_default().extend(takers);
        }
        for successor in earlier.values().filter(|old| is_in_reach(old) && old.facts.role != Role::Other) {
            for old in successor.obsoletes.iter().filter_map(|name| self.gone.get(name.as_str()).copied()) {
                direct.entry(&old.facts.recipe).or_default().insert(&successor.facts.recipe);
            }
        }
        let present = |old: &'a str| {
            let (mut reached, mut left) = (BTreeSet::new(), vec![old]);
            while let Some(recipe) = left.pop() {
                if reached.insert(recipe) && !self.plan.parts.contains_key(recipe) {
                    left.extend(direct.get(recipe).into_iter().flatten());
                }
            }
            reached.retain(|recipe| self.plan.parts.contains_key(*recipe));
            (old, reached)
        };
        let recipes: BTreeSet<&str> = self.gone.values().map(|&old| old.facts.recipe.as_str()).collect();
        recipes.into_iter().map(present).collect()
    }

    /// The names of a gone package's successors. They need not be in this build.
    pub fn of(&self, gone: &str) -> Vec<String> {
        let Earlier { facts, takers, .. } = self.gone[gone];
        if facts.role == Role::Other {
            let mut names = self.debug_packages.get(gone).cloned().unwrap_or_default();
            names.extend(takers.keys().map(|&index| self.artifacts[index].package.name.clone()));
            return names.into_iter().collect();
        }
        let successor = |recipe: &&str| {
            let part = self.plan.parts[*recipe].counterpart(facts.part());
            self.plan.package_name(&PackageName::new(recipe, part), self.dev)
        };
        self.recipes[facts.recipe.as_str()].iter().map(successor).collect()
    }
}
