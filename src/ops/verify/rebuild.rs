//! Builds published packages again from the workspace, in an empty cache, and compares.

use rayon::prelude::*;

use crate::build::Builder;
use crate::model::Result;
use crate::ops::build::split;
use crate::ops::context::{BuildRequest, GlobalContext};
use crate::ops::lock::{Unpinned, pinned_workspace};
use crate::ops::plan::TaskReport;
use crate::pack;
use crate::pack::BuildOutput;
use crate::plan::Plan;
use crate::repo::{Filter, Repository};
use crate::sys::atomic;
use crate::verify::PublishedSubrepo;
use crate::verify::rebuild::choice::{Batch, Product};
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
    let product = Product { name: &matrix.name, recipes: recipe_names(&context.folder, &consent.folders) };
    let batches = choice::batches(repository, subrepos, &product, filter)?;
    let runs: Vec<&Recorded> = batches.iter().map(|batch| &batch.recorded).collect();
    consent.require(&runs)?;

    let mut report = Rebuilt { not_compared: choice::left_out(subrepos, &batches, filter), ..Rebuilt::default() };
    report.wrong_indexes = index::wrong_indexes(repository, subrepos)?;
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
    let builder = Builder { cache: &empty, ..context.builder(&plan, &usual) };
    let states = builder.task_states()?;
    for statement in batch.statements() {
        report
            .changed_inputs
            .extend(wanted.iter().flat_map(|&index| changed_inputs(statement, &plan.tasks[index].id, &states[index])));
    }

    let outcomes = builder.run(&states, |index| wanted.contains(&index))?;
    TaskReport::note_outcomes(&mut TaskReport::of_all(&plan, &states), &outcomes).map_or(Ok(()), Err)?;
    let artifacts = pack::artifacts(&BuildOutput {
        plan: &plan,
        splits: &split(&plan, &builder, &outcomes)?,
        outcomes: &outcomes,
    })?;
    report.packages.extend(compare_all(&plan, &empty, context.progress, repository.storage, batch, &artifacts)?);
    // Builds may leave folders that a plain removal cannot empty.
    atomic::remove_tree(folder.path())
}
