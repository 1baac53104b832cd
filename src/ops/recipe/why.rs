//! Explains a package's relations, or how a file came into its package.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::commands::Commands;
use super::results::{Results, with_native_formats};
use crate::build::Unpinned;
use crate::model::{Error, Format, Result, path, wording};
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_for_images;
use crate::pack::{Artifact, ExplainedFile, ExplainedRelation, MovedPaths, Search};
use crate::plan::{BuildRequest, Plan, recipe_named};
use crate::repo::Preview;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Explanation {
    /// The version that the packages were compared with earlier releases as.
    pub version: String,
    /// All the selected distros, each with its format.
    pub distros: BTreeMap<String, Format>,
    /// The packages that were asked about.
    pub packages: BTreeSet<String>,
    pub files: Vec<ExplainedFile>,
    /// Those of the packages, those on them, and those that the files cause.
    pub relations: Vec<ExplainedRelation>,
}

pub fn why(context: &GlobalContext<'_>, build: &BuildRequest, typed: &str) -> Result<Explanation> {
    let word = typed.trim_start_matches("./").trim_end_matches('/');
    if word.trim().is_empty() {
        return Err(Error::input("`why` has nothing to look for").help("name a package, a recipe, a library or a path"));
    }
    let mut workspace = pinned_for_images(context, build, Unpinned::UseCached, &|_| false)?;
    with_native_formats(&mut workspace, build);
    let results = Results::of(context, &workspace, build, |_| true)?;
    let is_a_name = !word.contains('/') || word.ends_with(".toml") && !word.starts_with('/');
    let recipe = recipe_named(&workspace, word).ok().filter(|_| is_a_name);
    let mut search = Search::new(word, recipe);
    search.known.extend(workspace.recipes.keys().cloned());

    let history = OnceCell::new();
    let compare = |artifacts: &mut Vec<Artifact>| {
        let mut preview = || {
            let plan = Plan::new(&workspace, &build.request)?;
            Preview::of(plan, build.request.release, &*context.storage()?, artifacts)
        };
        match preview() {
            Ok(preview) => preview.into_iter().for_each(|preview| _ = history.set(preview)),
            Err(error) => {
                context.progress.warn(&format!("what is taken over from earlier releases is left out: {error}"))
            }
        }
    };
    let unsplit = results.visit(
        |_| true,
        compare,
        |explained, splits| {
            let none = MovedPaths::new();
            search.look_in(
                explained,
                splits,
                &results.plan.prefix,
                history.get().map_or(&none, |preview| &preview.moved),
            );
        },
    );
    if let Some(unsplit) = unsplit {
        // Builds that are split one by one load nothing of each other's.
        search.relations.clear();
        if search.files.is_empty() {
            return Err(unsplit.error.within("the packages' relations are not known"));
        }
        context.progress.warn(&format!("{}\nso each build is explained as if it were the only one", unsplit.error));
    }
    let command = Commands { context, matrix: &workspace.matrix, build }.for_selection("build --no-publish");
    let unbuilt = wording::some_of(results.unbuilt.keys(), 4);
    if search.is_empty() {
        let message = format!("no package is, has or depends on `{}`", wording::one_line(typed));
        return Err(match unbuilt.is_empty() {
            true => Error::input(message).help(wording::suggest(path::name(word), &search.known)),
            false => {
                Error::job(format!("{message} so far: {unbuilt} must still be built")).help(format!("run `{command}`"))
            }
        });
    } else if !unbuilt.is_empty() {
        context.progress.note(&format!("this leaves out what is not built: {unbuilt}; run `{command}`"));
    }
    let relations = search.take_relations();
    Ok(Explanation {
        version: history.get().map_or_else(|| results.plan.version.native(), |preview| preview.version.clone()),
        distros: results
            .plan
            .columns
            .iter()
            .map(|column| (column.distro.id.clone(), column.distro.manager.format()))
            .collect(),
        packages: search.packages,
        files: search.files.into_values().collect(),
        relations,
    })
}
