//! Builds published packages again from the workspace, in an empty cache, and compares.

use crate::build::{Executor, KeyCalculator, TaskReport, Unpinned};
use crate::model::Result;
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_for_images;
use crate::pack;
use crate::plan::{BuildRequest, Plan};
use crate::repo::{Filter, Repository, take_recorded};
use crate::split::split_by_root;
use crate::sys::atomic;
use crate::verify::PublishedSubrepo;
use crate::verify::rebuild::choice::{Batch, WorkspaceProduct};
use crate::verify::rebuild::{
    Consent, RebuildFlags, Rebuilt, Recorded, changed_inputs, choice, compare_all, index, recipe_names, request_of,
    wanted_tasks,
};

pub fn rebuild(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    subrepos: &[PublishedSubrepo<'_>],
    filter: &Filter,
    flags: &RebuildFlags,
) -> Result<Rebuilt> {
    let matrix = context.required_matrix()?;
    let consent = Consent::new(&context.folder, &matrix, flags);
    let product = WorkspaceProduct {
        name: &matrix.name,
        package_names: &matrix.package_names,
        recipes: recipe_names(&context.folder, &consent.folders),
    };
    let batches = choice::batches(repository, subrepos, &product, filter)?;
    let runs: Vec<&Recorded> = batches.iter().map(|batch| &batch.recorded).collect();
    consent.require(&runs)?;

    let (not_compared, wrong_indexes) =
        (choice::left_out(subrepos, &batches, filter), index::wrong_indexes(repository, subrepos)?);
    let mut report = Rebuilt { not_compared, wrong_indexes, ..Rebuilt::default() };
    for batch in &batches {
        let (recorded, flags) = (&batch.recorded, batch.recorded.flags().join(" "));
        if !flags.is_empty() {
            context.progress.note(&format!("{} was built with {flags}", recorded.version));
        }
        let (vars, recipes) = consent.inputs(recorded, &runs);
        let build = BuildRequest { recipes, request: request_of(batch, &matrix, vars) };
        rebuild_batch(context, repository, batch, &build, &mut report)?;
        report.recorded.push(recorded.clone());
    }
    Ok(report)
}

fn rebuild_batch(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    batch: &Batch<'_>,
    build: &BuildRequest,
    report: &mut Rebuilt,
) -> Result<()> {
    let packs = |image: &str| batch.packages.iter().any(|chosen| chosen.record.image_name() == Some(image));
    let mut workspace = pinned_for_images(context, build, Unpinned::Resolve, &packs)?;
    workspace.matrix.images.retain(|name, _| packs(name));
    // A recipe that the workspace lacks shows as packages that it does not make.
    let build = build.only(batch.recorded.only.iter().filter(|name| workspace.recipes.contains_key(*name)).cloned());
    let plan = Plan::new(&workspace, &build.request)?;
    let wanted = wanted_tasks(&plan, batch);
    let usual = context.open_local_cache()?;
    let folder = usual.temporary_folder()?;
    let empty = usual.empty_copy(folder.path())?;
    let roots = context.roots(&empty);
    let states = KeyCalculator { roots, ..context.key_calculator(&plan, &usual, None) }.task_states()?;
    for statement in batch.statements() {
        report
            .changed_inputs
            .extend(wanted.iter().flat_map(|&index| changed_inputs(statement, &plan.tasks[index].id, &states[index])));
    }

    let outcomes = Executor::new(&plan, roots, context.jobs).run(&states, |index| wanted.contains(&index))?;
    TaskReport::check_outcomes(&plan, &states, &outcomes)?;
    let mut artifacts = pack::artifacts(&plan, &split_by_root(&plan, &outcomes, roots)?, &outcomes, roots)?;
    take_recorded(&plan, &mut artifacts, batch.records());
    batch.restore_file_times(&mut artifacts);
    report.packages.extend(compare_all(&plan, &empty, context.progress, repository.storage, batch, &artifacts)?);
    // Builds may leave folders that a plain removal cannot empty.
    atomic::remove_tree(folder.path())
}
