//! What must be built for a batch of published packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::choice::{Batch, Chosen};
use crate::build::TaskState;
use crate::model::wording;
use crate::pack;
use crate::plan::{Plan, Request};
use crate::provenance::Statement;
use crate::workspace::{Matrix, Workspace};

/// The recipes in the workspace's own folder and in `folders`. An unreadable folder is reported only if a batch needs it.
pub fn recipe_names(workspace: &Path, folders: &[PathBuf]) -> BTreeSet<String> {
    let folders = folders.iter().map(|folder| Some(folder.as_path())).chain([None]);
    let workspaces = folders.filter_map(|folder| Workspace::load(workspace, folder).ok());
    workspaces.flat_map(|workspace| workspace.recipes.into_keys()).collect()
}

/// The version and the times are numbers, and the plan takes only targets and distros of the user's matrix.
pub fn request_of(batch: &Batch<'_>, matrix: &Matrix, vars: Vec<(String, String)>) -> Request {
    let distro = |chosen: &Chosen<'_>| match chosen.published.subrepo.kind.manager() {
        Some(_) => chosen.published.name.to_owned(),
        None => chosen.record.image().map_or(&matrix.output.portable.id, |image| &image.distro).clone(),
    };
    Request {
        gfx: batch.targets().into_iter().map(String::from).collect(),
        distros: batch.packages.iter().map(distro).collect::<BTreeSet<_>>().into_iter().collect(),
        source_date: batch.recorded.source_date_epoch,
        vars,
        ..Request::of_version(batch.version)
    }
}

/// The tasks of these packages' recipes, or all of a root's for a tarball, wheel or image, and those that they need.
pub fn wanted_tasks(plan: &Plan<'_>, batch: &Batch<'_>) -> BTreeSet<usize> {
    let names: BTreeSet<&String> = batch
        .packages
        .iter()
        .map(|chosen| chosen.record.debug().map_or(&chosen.record.identity.name, |debug| &debug.of))
        .collect();

    let named = plan.columns.iter().flat_map(|column| {
        let (format, planned) = (column.distro.manager.format(), column.packages.iter().map(|planned| &planned.name));
        planned.map(move |name| (name, format))
    });
    let named = named
        .filter(|(name, format)| names.contains(&plan.package_name(name, pack::package_format(*format).dev_suffix())));
    let recipes: BTreeSet<&String> = named.map(|(name, _)| &name.recipe).collect();
    let needs_all = batch.packages.iter().any(|chosen| chosen.published.subrepo.kind.manager().is_none());
    let is_wanted = |index: &usize| needs_all || recipes.contains(&plan.tasks[*index].recipe);
    plan.with_needs((0..plan.tasks.len()).filter(is_wanted))
}

pub fn changed_inputs(statement: &Statement, task: &str, state: &TaskState) -> Vec<String> {
    let then = statement.inputs_of(task);
    let changes = then.map(|then| state.inputs.changes_since(&then)).unwrap_or_default();
    changes.into_iter().map(|change| wording::one_line(&format!("{task}: {change}"))).collect()
}
