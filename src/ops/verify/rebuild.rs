//! Builds published packages again from the workspace, in an empty cache, and compares.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;

use crate::build::{Executor, KeyCalculator, Roots, TaskReport, TaskState, Unpinned};
use crate::model::{Result, wording};
use crate::ops::build::split_by_root;
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_workspace;
use crate::pack::{Artifact, Compressors, gather};
use crate::plan::{BuildRequest, Plan, Request};
use crate::repo::Filter;
use crate::repo::provenance::{SUBREPO, Statement};
use crate::repo::state::Repository;
use crate::store::Storage;
use crate::sys::atomic;
use crate::verify::PublishedSubrepo;
use crate::verify::rebuild::choice::{Batch, Chosen, Product};
use crate::verify::rebuild::{Compared, Consent, Given, Pair, Rebuilt, Recorded, choice, index};
use crate::workspace::{Matrix, Workspace};

pub fn rebuild(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    subrepos: &[PublishedSubrepo<'_>],
    filter: &Filter,
    given: &Given,
) -> Result<Rebuilt> {
    let matrix = context.required_matrix()?;
    let consent = Consent::new(context, &matrix, given);
    let product = Product { name: &matrix.name, recipes: recipe_names(context, &consent.folders) };
    let batches = choice::batches(repository, subrepos, &product, filter)?;
    let runs: Vec<&Recorded> = batches.iter().map(|batch| &batch.recorded).collect();
    consent.require(&runs)?;

    let mut report = Rebuilt { not_compared: choice::left_out(subrepos, &batches, filter), ..Rebuilt::default() };
    for published in subrepos.iter().filter(|published| published.name != SUBREPO) {
        if !index::serves_its_records(repository, published)? {
            report.wrong_indexes.insert(published.publication.path(published.name));
        }
    }
    for batch in &batches {
        let (recorded, flags) = (&batch.recorded, batch.recorded.flags().join(" "));
        if !flags.is_empty() {
            context.progress.note(&format!("{} was built with {flags}", recorded.version));
        }
        let (vars, recipes) = consent.inputs(recorded, &runs);
        let request = BuildRequest { recipes, request: request_of(batch, &matrix, vars) };
        rebuild_batch(context, repository, batch, &request, &mut report)?;
        report.recorded.push(recorded.clone());
    }
    Ok(report)
}

/// Of the workspace's own folder and these. One that cannot be read is reported if a batch needs it.
fn recipe_names(context: &GlobalContext<'_>, folders: &[PathBuf]) -> BTreeSet<String> {
    let folders = folders.iter().map(|folder| Some(folder.as_path())).chain([None]);
    let workspaces = folders.filter_map(|folder| Workspace::load(&context.folder, folder).ok());
    workspaces.flat_map(|workspace| workspace.recipes.into_keys()).collect()
}

/// The version and the times are numbers, and the plan takes only targets and distros of the user's matrix.
fn request_of(batch: &Batch<'_>, matrix: &Matrix, vars: Vec<(String, String)>) -> Request {
    let distro = |chosen: &Chosen<'_>| match chosen.published.subrepo.kind.manager() {
        Some(_) => chosen.published.name.to_owned(),
        None => matrix.output.portable.id.clone(),
    };
    Request {
        gfx: batch.targets().into_iter().map(String::from).collect(),
        distros: batch.packages.iter().map(distro).collect::<BTreeSet<_>>().into_iter().collect(),
        source_date: batch.recorded.source_date_epoch,
        vars,
        ..Request::of_version(batch.version)
    }
}

/// The tasks of these packages' recipes, or all of a root's for a tarball or wheel, and those that they need.
fn wanted_tasks(plan: &Plan<'_>, batch: &Batch<'_>) -> BTreeSet<usize> {
    let names: BTreeSet<&String> = batch.packages.iter().map(|chosen| &chosen.record.identity.name).collect();
    let series = plan.version.product.series();
    let named = plan.columns.iter().flat_map(|column| {
        let (format, planned) = (column.distro.manager.format(), column.packages.iter().map(|planned| &planned.name));
        planned.map(move |name| (name, format))
    });
    let named = named.filter(|(name, format)| names.contains(&name.spell(&plan.matrix.name, &series, *format)));
    let recipes: BTreeSet<&String> = named.map(|(name, _)| &name.recipe).collect();
    let needs_all = batch.packages.iter().any(|chosen| chosen.published.subrepo.kind.manager().is_none());
    let is_wanted = |index: &usize| needs_all || recipes.contains(&plan.tasks[*index].recipe);
    plan.with_needs((0..plan.tasks.len()).filter(is_wanted))
}

fn rebuild_batch(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    batch: &Batch<'_>,
    request: &BuildRequest,
    report: &mut Rebuilt,
) -> Result<()> {
    let workspace = pinned_workspace(context, request, Unpinned::Resolve)?;
    let plan = Plan::new(&workspace, &request.request)?;
    let wanted = wanted_tasks(&plan, batch);
    let usual = context.open_local_cache()?;
    let folder = usual.temporary_folder()?;
    let empty = usual.empty_twin(folder.path())?;
    let roots = context.roots(&empty);
    let states = KeyCalculator { roots, ..context.key_calculator(&plan, &usual, None) }.task_states()?;
    for statement in batch.statements() {
        report
            .changed_inputs
            .extend(wanted.iter().flat_map(|&index| changed_inputs(statement, &plan.tasks[index].id, &states[index])));
    }

    let outcomes = Executor::new(&plan, roots, context.jobs).run(&states, |index| wanted.contains(&index))?;
    TaskReport::note_outcomes(&mut TaskReport::of_all(&plan, &states), &outcomes).map_or(Ok(()), Err)?;
    let artifacts = gather(&plan, &split_by_root(&plan, roots, &outcomes)?, &outcomes)?;
    report.packages.extend(compare_all(&plan, roots, repository.storage, batch, &artifacts)?);
    // Builds may leave folders that a plain removal cannot empty.
    atomic::remove_tree(folder.path())
}

fn changed_inputs(statement: &Statement, task: &str, state: &TaskState) -> Vec<String> {
    let then = statement.inputs_of(task);
    let changes = then.map(|then| state.inputs.changes_since(&then)).unwrap_or_default();
    changes.into_iter().map(|change| wording::one_line(&format!("{task}: {change}"))).collect()
}

fn compare_all(
    plan: &Plan<'_>,
    roots: Roots<'_>,
    storage: &dyn Storage,
    batch: &Batch<'_>,
    artifacts: &[Artifact],
) -> Result<Vec<Compared>> {
    let artifacts: BTreeMap<(&str, String), &Artifact> =
        artifacts.iter().map(|artifact| ((artifact.subrepo.as_str(), artifact.path(plan)), artifact)).collect();
    let pairs = batch.packages.iter().map(|chosen| Pair {
        path: chosen.published.path(&chosen.record.path),
        record: chosen.record,
        rebuilt: artifacts.get(&(chosen.published.name, chosen.record.path.clone())).map(|artifact| &artifact.package),
    });
    let pairs: Vec<Pair<'_>> = pairs.collect();
    let distinct: BTreeMap<_, &Pair<'_>> = pairs.iter().map(|pair| (pair.content_id(), pair)).collect();
    let compressors = Compressors::new(roots.cache, plan.matrix);
    compressors.prepare(distinct.values().filter_map(|pair| pair.rebuilt))?;
    roots.progress.phase("compare", distinct.len());
    let compared = distinct.into_par_iter().map(|(content_id, pair)| {
        let found = pair.compare(storage, &compressors, roots.cache.temporary_folder()?.path())?;
        roots.progress.tick();
        Ok((content_id, found))
    });
    let compared = compared.collect::<Result<BTreeMap<_, _>>>()?;
    let row = |pair: &Pair<'_>| {
        let (result, differences) = compared[&pair.content_id()].clone();
        Compared { path: pair.path.clone(), result, differences }
    };
    Ok(pairs.iter().map(row).collect())
}
