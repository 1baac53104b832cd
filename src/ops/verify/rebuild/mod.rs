//! Builds published packages again from the workspace, in an empty cache, and compares.

mod choice;
mod compare;
mod consent;
mod index;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;

pub use self::compare::Verdict;
pub use self::consent::Given;
pub use self::report::Rebuilt;

use self::choice::{Batch, Chosen, Product};
use self::compare::Pair;
use self::consent::{Consent, Recorded};
use self::report::Compared;
use crate::build::{Builder, Survey};
use crate::model::{Result, wording};
use crate::ops::build::{Compressors, Good, gather, split_by_root};
use crate::ops::lock::{Unpinned, pinned_workspace};
use crate::ops::plan::TaskReport;
use crate::ops::{Filter, Order, Setup};
use crate::plan::{Plan, Request};
use crate::repo::Repository;
use crate::repo::provenance::{SHELF, Statement};
use crate::repo::verify::Stocked;
use crate::store::{Readable, atomic};
use crate::workspace::{Matrix, Workspace};

pub fn rebuild(
    setup: &Setup<'_>,
    repository: &Repository<'_>,
    shelves: &[Stocked<'_>],
    filter: &Filter,
    given: &Given,
) -> Result<Rebuilt> {
    let matrix = setup.required_matrix()?;
    let consent = Consent::new(setup, &matrix, given);
    let product = Product { name: &matrix.name, recipes: recipe_names(setup, &consent.folders) };
    let batches = choice::batches(repository, shelves, &product, filter)?;
    let runs: Vec<&Recorded> = batches.iter().map(|batch| &batch.recorded).collect();
    consent.require(&runs)?;

    let mut report = Rebuilt { not_compared: choice::left_out(shelves, &batches, filter), ..Rebuilt::default() };
    for stocked in shelves.iter().filter(|stocked| stocked.name != SHELF) {
        if !index::serves_its_records(repository, stocked)? {
            report.wrong_indexes.insert(stocked.area.path(stocked.name));
        }
    }
    for batch in &batches {
        let (recorded, flags) = (&batch.recorded, batch.recorded.flags().join(" "));
        if !flags.is_empty() {
            setup.progress.note(&format!("{} was built with {flags}", recorded.version));
        }
        let (vars, recipes) = consent.inputs(recorded, &runs);
        let order = Order { recipes, request: request_of(batch, &matrix, vars) };
        rebuild_batch(setup, repository, batch, &order, &mut report)?;
        report.recorded.push(recorded.clone());
    }
    Ok(report)
}

/// Of the workspace's own folder and these. One that cannot be read is reported if a batch needs it.
fn recipe_names(setup: &Setup<'_>, folders: &[PathBuf]) -> BTreeSet<String> {
    let folders = folders.iter().map(|folder| Some(folder.as_path())).chain([None]);
    let workspaces = folders.filter_map(|folder| Workspace::load(&setup.folder, folder).ok());
    workspaces.flat_map(|workspace| workspace.recipes.into_keys()).collect()
}

/// The version and the times are numbers, and the plan takes only targets and distros of the user's matrix.
fn request_of(batch: &Batch<'_>, matrix: &Matrix, vars: Vec<(String, String)>) -> Request {
    let distro = |chosen: &Chosen<'_>| match chosen.stocked.shelf.kind.manager() {
        Some(_) => chosen.stocked.name.to_owned(),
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
    let needs_all = batch.packages.iter().any(|chosen| chosen.stocked.shelf.kind.manager().is_none());
    let is_wanted = |index: &usize| needs_all || recipes.contains(&plan.tasks[*index].recipe);
    plan.with_needs((0..plan.tasks.len()).filter(is_wanted))
}

fn rebuild_batch(
    setup: &Setup<'_>,
    repository: &Repository<'_>,
    batch: &Batch<'_>,
    order: &Order,
    report: &mut Rebuilt,
) -> Result<()> {
    let workspace = pinned_workspace(setup, order, Unpinned::Resolve)?;
    let plan = Plan::new(&workspace, &order.request)?;
    let wanted = wanted_tasks(&plan, batch);
    let usual = setup.open_local_cache()?;
    let folder = usual.temporary_folder()?;
    let empty = usual.empty_twin(folder.path())?;
    let builder = Builder { cache: &empty, ..setup.builder(&plan, &usual) };
    let surveys = builder.survey()?;
    for statement in batch.statements() {
        report
            .changed_inputs
            .extend(wanted.iter().flat_map(|&index| changed_inputs(statement, &plan.tasks[index].id, &surveys[index])));
    }

    let outcomes = builder.run(&surveys, |index| wanted.contains(&index))?;
    TaskReport::note_outcomes(&mut TaskReport::of_all(&plan, &surveys), &outcomes).map_or(Ok(()), Err)?;
    let goods = gather(&plan, &split_by_root(&plan, &builder, &outcomes)?, &outcomes)?;
    report.packages.extend(compare_all(&plan, &builder, repository.place, batch, &goods)?);
    // Builds may leave folders that a plain removal cannot empty.
    atomic::remove_tree(folder.path())
}

fn changed_inputs(statement: &Statement, task: &str, survey: &Survey) -> Vec<String> {
    let then = statement.inputs_of(task);
    let changes = then.map(|then| survey.inputs.changes_since(&then)).unwrap_or_default();
    changes.into_iter().map(|change| wording::one_line(&format!("{task}: {change}"))).collect()
}

fn compare_all(
    plan: &Plan<'_>,
    builder: &Builder<'_>,
    place: &dyn Readable,
    batch: &Batch<'_>,
    goods: &[Good],
) -> Result<Vec<Compared>> {
    let goods: BTreeMap<(&str, String), &Good> =
        goods.iter().map(|good| ((good.shelf.as_str(), good.path(plan)), good)).collect();
    let pairs = batch.packages.iter().map(|chosen| Pair {
        path: chosen.stocked.path(&chosen.record.path),
        record: chosen.record,
        rebuilt: goods.get(&(chosen.stocked.name, chosen.record.path.clone())).map(|good| &good.package),
    });
    let pairs: Vec<Pair<'_>> = pairs.collect();
    let distinct: BTreeMap<_, &Pair<'_>> = pairs.iter().map(|pair| (pair.likeness(), pair)).collect();
    let compressors = Compressors::new(builder.cache, plan.matrix);
    compressors.prepare(distinct.values().filter_map(|pair| pair.rebuilt))?;
    builder.progress.phase("compare", distinct.len());
    let compared = distinct.into_par_iter().map(|(likeness, pair)| {
        let found = pair.compare(place, &compressors, builder.cache.temporary_folder()?.path())?;
        builder.progress.tick();
        Ok((likeness, found))
    });
    let compared = compared.collect::<Result<BTreeMap<_, _>>>()?;
    let row = |pair: &Pair<'_>| {
        let (result, differences) = compared[&pair.likeness()].clone();
        Compared { path: pair.path.clone(), result, differences }
    };
    Ok(pairs.iter().map(row).collect())
}
