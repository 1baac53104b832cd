//! The checks that run before anything is packed: a file for each, with its remedy.

mod build_paths;
mod gcc_runtime;
mod glibc;
mod gpu_code;
mod image;
mod input;
mod libraries;
mod links;
mod modes;
mod report;
mod search_paths;
mod stack;

use std::collections::BTreeSet;

pub use self::image::{ImageContents, audit_images};
use self::input::AuditInput;
use self::report::Report;
use super::outside;
use super::payloads::{Split, Splits};
use crate::model::{Distro, Error, Progress, Result, Step};
use crate::plan::Plan;
use crate::store::cache::Cache;
use crate::workspace::Check;

/// Checks each root's builds for the selected distros that use them.
pub fn audit(plan: &Plan<'_>, splits: &Splits<'_>, cache: &Cache, progress: &dyn Progress) -> Result<()> {
    outside::note_portable(plan, progress);
    splits.iter().try_for_each(|(root, split)| {
        let selected = plan.columns.iter().map(|column| &column.distro).filter(|distro| distro.root == *root);
        let mut distros: Vec<&Distro> = selected.collect();
        if distros.is_empty() {
            distros.extend(plan.portable.iter().map(|column| &column.distro).filter(|distro| distro.root == *root));
        }
        for distro in plan.images.iter().map(|image| &image.column.distro).filter(|distro| distro.root == *root) {
            distros.extend(distros.iter().all(|other| other.id != distro.id).then_some(distro));
        }
        super::debug::check(split, &plan.prefix, progress)?;
        audit_root(plan, split, &distros, cache, progress)
    })
}

fn audit_root(
    plan: &Plan<'_>,
    split: &Split<'_>,
    distros: &[&Distro],
    cache: &Cache,
    progress: &dyn Progress,
) -> Result<()> {
    let (mut report, mut reported) = (Report::new(progress), BTreeSet::new());
    for tree in &split.trees {
        let (input, recipe) = (AuditInput { plan, split, tree, distros, cache }, &tree.task.recipe);
        for (check, mut findings) in [
            (Check::GpuCode, gpu_code::check(&input)),
            (Check::Glibc, glibc::check(&input)),
            (Check::Glibc, gcc_runtime::check(&input)),
            (Check::Glibc, stack::check(&input)),
            (Check::Libraries, libraries::check(&input)),
            (Check::Libraries, search_paths::check(&input)),
            (Check::BuildPaths, build_paths::check(&input)?),
            (Check::Links, links::check(&input)),
            (Check::Modes, modes::check(&input)),
        ] {
            // Shared files are in every target's tree, and are reported once.
            findings.retain(|finding| reported.insert((recipe, finding.problem.clone())));
            if tree.recipe.allow.contains(&check) {
                findings.sort_by_key(|finding| !finding.is_error);
                findings.iter_mut().for_each(|finding| finding.is_error = false);
            }
            let about_task = |error: Error| error.about(tree.task.subject(Step::Split));
            report.add(recipe, check, findings, "the recipe:  [audit]", about_task);
        }
        let recipe_lists = [&tree.recipe.config, &tree.recipe.host_files, &tree.recipe.target_files]
            .into_iter()
            .chain(&tree.recipe.dev_files);
        for pattern in recipe_lists.flat_map(|list| list.unmatched(tree.files.iter().map(|entry| entry.path.as_str())))
        {
            if reported.insert((recipe, pattern.into())) {
                progress.warn(&format!("{recipe}: no file fits the pattern `{pattern}`"));
            }
        }
    }
    report.finish()
}
