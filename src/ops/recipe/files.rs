//! Lists the files of a recipe's packages, or what its failed builds had installed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::results::{Results, with_native_formats};
use super::selected::SelectedRecipe;
use crate::build::{Attempt, Unpinned};
use crate::model::{Error, Result, wording};
use crate::ops::context::GlobalContext;
use crate::pack::listing::{ListedFile, ListedPackage, installed_so_far, leaves};
use crate::plan::BuildRequest;
use crate::split::Placement;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Listing {
    pub recipe: String,
    pub packages: Vec<ListedPackage>,
    /// Files that a build installed, and that no package has.
    pub dropped: Vec<DroppedFile>,
    /// Builds whose files did not get as far as packages.
    pub staged: Vec<Staged>,
    /// Why each of the recipe's other tasks has no result, by its id.
    pub unbuilt: BTreeMap<String, String>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct DroppedFile {
    pub path: String,
    #[serde(flatten)]
    pub placement: Placement,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Staged {
    pub task: String,
    pub reason: String,
    pub files: Vec<ListedFile>,
}

pub fn files(context: &GlobalContext<'_>, build: &BuildRequest, typed: &str) -> Result<Listing> {
    let mut recipe = SelectedRecipe::new(context, build, typed, Unpinned::UseCached)?;
    with_native_formats(&mut recipe.workspace, build);
    let (name, left_out) = (&recipe.name, recipe.plan()?.left_out);
    let results = Results::of(context, &recipe.workspace, build, |other| !left_out.contains(other))?;
    let (plan, progress) = (&results.plan, context.progress);

    let (mut packages, mut dropped) = (BTreeMap::new(), BTreeMap::new());
    let unsplit = results.visit(
        |other| other == name,
        |_| (),
        |explained, splits| {
            for one in explained.iter().filter(|one| one.planned.name.recipe == *name) {
                let (package, part) = (one.package, one.planned.name.part);
                let key = (package.debug.is_some(), part, package.files.digest(), package.system.digest());
                packages.entry(key).or_insert_with(|| ListedPackage::of(one)).add(one);
            }
            let files = splits.values().flat_map(|split| split.dropped()).filter(|file| file.recipe == name);
            dropped.extend(files.map(|file| (format!("{}/{}", plan.prefix, file.path), file.placement)));
        },
    );
    let mut staged = Vec::new();
    if let Some(unsplit) = unsplit {
        progress.warn(&format!("{}\nso each build is listed as if it were the only one", unsplit.error));
        for (index, error) in unsplit.tasks {
            let entries = results.outcomes[index].staged_tree().into_iter().flat_map(|tree| tree.files.iter());
            let files =
                leaves(entries.map(|entry| ListedFile::of(format!("{}/{}", plan.prefix, entry.path), entry)).collect());
            staged.push(Staged { task: plan.tasks[index].id.clone(), reason: error.message.clone(), files });
        }
    }
    let (own_tasks, mut unbuilt) = (recipe.tasks(plan), BTreeMap::new());
    for id in own_tasks.iter().map(|&index| &plan.tasks[index].id) {
        let Some(reason) = results.unbuilt.get(id) else { continue };
        match Attempt::all_of(&results.cache, id).into_iter().find(|(_, attempt)| !attempt.is_fresh) {
            Some((work, _)) => staged.push(Staged {
                task: id.clone(),
                reason: "its last build did not finish".into(),
                files: installed_so_far(&work.join("stage")),
            }),
            None => drop(unbuilt.insert(id.clone(), reason.clone())),
        }
    }
    if let Some((id, reason)) = unbuilt.first_key_value() {
        let command = recipe.commands(context).for_selection(&format!("build {name} --no-publish"));
        if unbuilt.len() == own_tasks.len() {
            return Err(Error::job(format!("{id} is not built: {reason}")).help(format!("run `{command}`")));
        }
        progress.note(&format!("not built: {}; run `{command}`", wording::some_of(unbuilt.keys(), 4)));
    }
    let dropped = dropped.into_iter().map(|(path, placement)| DroppedFile { path, placement }).collect();
    Ok(Listing { recipe: name.clone(), packages: packages.into_values().collect(), dropped, staged, unbuilt })
}
