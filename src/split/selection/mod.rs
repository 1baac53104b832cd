//! Which recipes outside a selection bear on the packages in it.
//!
//! `needs` and `depends` do not tell all. A file may load a library of a recipe that it does not name, two recipes may
//! need one link under `targets/<gfx>/`, and a folder has the same mode in every package. So before a selection is
//! published, it is split together with the other recipes' builds, and those that change it join it.

use std::collections::{BTreeMap, BTreeSet};

use super::payloads::{Payload, Splits, split_by_root};
use super::runtime::runtime_package;
use super::tree::tree_of;
use crate::build::{Outcome, Roots};
use crate::model::{Digest, Entry, PackageName, Platform, Result, Silent, path};
use crate::plan::{Plan, Task};

pub struct Unselected<'a> {
    /// The plan of every recipe.
    pub whole: &'a Plan<'a>,
    /// For each of its tasks, the result that is at hand.
    pub outcomes: &'a [Outcome],
    pub recipes: &'a BTreeSet<String>,
    pub roots: Roots<'a>,
}

/// Recipes that must be built before it is known whether they change a selected package.
pub struct Doubt {
    pub recipes: BTreeSet<String>,
    pub reason: String,
}

/// The part of each selected package that other recipes can change, by root and name.
type Outline = BTreeMap<(String, PackageName), (Digest, BTreeSet<PackageName>, Vec<String>)>;

impl Unselected<'_> {
    /// The built recipes that change a selected package. Fails if one of them cannot be installed beside it.
    pub fn that_matter(&self) -> Result<BTreeSet<String>> {
        let built = self.tasks().filter(|(_, outcome)| outcome.staged_tree().is_some()).map(|(task, _)| &task.recipe);
        let built: BTreeSet<&String> = built.collect();
        // A selection that cannot be split is reported when it is packed.
        let Ok(alone) = self.outline_with(|_| false) else { return Ok(BTreeSet::new()) };
        let together = self.outline_with(|_| true).ok();
        if together.as_ref() == Some(&alone) {
            return Ok(BTreeSet::new());
        }
        let mut found = BTreeSet::new();
        for &recipe in &built {
            match self.outline_with(|name| name == recipe) {
                Ok(outline) => found.extend((outline != alone).then(|| recipe.clone())),
                // Its own problems do not stop the selection.
                Err(_) if self.split(|name| name == recipe, |_| ()).is_err() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(if found.is_empty() && together.is_some() { built.into_iter().cloned().collect() } else { found })
    }

    pub fn doubt(&self) -> Option<Doubt> {
        let unbuilt: Vec<&Task> =
            self.tasks().filter(|(_, outcome)| matches!(outcome, Outcome::NotRun)).map(|(task, _)| task).collect();
        self.split(|name| !self.recipes.contains(name), |splits| self.first_doubt(splits, &unbuilt)).ok()?
    }

    fn first_doubt(&self, splits: &Splits<'_>, unbuilt: &[&Task]) -> Option<Doubt> {
        let mut payloads =
            splits.iter().flat_map(|(root, split)| split.payloads.iter().map(move |payload| (*root, split, payload)));
        payloads.find_map(|(root, split, (name, payload))| {
            let doubt = |reason: String, is_candidate: &dyn Fn(&Task) -> bool| {
                let tasks = unbuilt.iter().filter(|task| task.root.name == root && is_candidate(task));
                let recipes: BTreeSet<String> = tasks.map(|task| task.recipe.clone()).collect();
                (!recipes.is_empty()).then(|| Doubt { recipes, reason: format!("{}: {reason}", name.recipe) })
            };
            // A library that every distro has is taken from us only if a search path leads to it.
            let searches = tree_of(&split.trees, name)
                .elf_files()
                .any(|(_, elf)| !(elf.runpath.is_empty() && elf.rpath.is_empty()));
            let mut outside = payload.external.iter();
            let library = outside
                .find(|(soname, _)| runtime_package(soname).is_none() && (searches || !Platform::all_have(soname)));
            let of_library = library.and_then(|(soname, library)| {
                doubt(format!("`{}` loads {soname}, which another recipe may have", library.file), &|_| true)
            });
            // Of the packages that need a link, the first by name holds it.
            let of_link = || {
                let reason = format!("another recipe may hold the link `{}`", link_to_shared_library(payload)?.path);
                doubt(reason, &|task| task.target.is_some() && task.recipe < name.recipe)
            };
            let of_mode = || {
                doubt("another recipe has `modes` for one of its folders".into(), &|task| {
                    let modes = &self.whole.recipe(&task.recipe, task.target).modes;
                    let folders = || payload.files.iter().filter(|entry| entry.is_folder());
                    modes.iter().any(|(pattern, _)| folders().any(|folder| pattern.matches_itself(&folder.path)))
                })
            };
            of_library.or_else(of_link).or_else(of_mode)
        })
    }

    /// The unselected tasks, each with its outcome.
    fn tasks(&self) -> impl Iterator<Item = (&Task, &Outcome)> {
        let all = self.whole.tasks.iter().zip(self.outcomes);
        all.filter(|(task, _)| self.recipes.contains(&task.recipe))
    }

    fn outline_with(&self, is_added: impl Fn(&String) -> bool) -> Result<Outline> {
        let outline = |splits: &Splits<'_>| {
            let mut outline = Outline::new();
            for (root, split) in splits {
                for (name, payload) in split.payloads.iter().filter(|(name, _)| !self.recipes.contains(&name.recipe)) {
                    let (depends, external) =
                        (payload.exact_depends.clone(), payload.external.keys().cloned().collect());
                    outline.insert((root.to_string(), name.clone()), (payload.files.digest(), depends, external));
                }
            }
            outline
        };
        self.split(|name| !self.recipes.contains(name) || is_added(name), outline)
    }

    fn split<T>(&self, takes: impl Fn(&String) -> bool, read: impl FnOnce(&Splits<'_>) -> T) -> Result<T> {
        let all = self.whole.tasks.iter().zip(self.outcomes);
        let outcomes: Vec<Outcome> =
            all.map(|(task, outcome)| if takes(&task.recipe) { outcome.clone() } else { Outcome::NotRun }).collect();
        Ok(read(&split_by_root(self.whole, &outcomes, Roots { progress: &Silent, ..self.roots })?))
    }
}

/// A link under `targets/<gfx>/` that leads out of it, to a library that the package's files load.
fn link_to_shared_library(payload: &Payload) -> Option<&Entry> {
    let needed: BTreeSet<&str> =
        payload.files.iter().filter_map(Entry::elf).flat_map(|elf| &elf.needed).map(String::as_str).collect();
    payload.files.below("targets").iter().find(|entry| {
        needed.contains(path::name(&entry.path))
            && payload.files.resolve(&entry.path).is_some_and(|end| !end.starts_with("targets/"))
    })
}
