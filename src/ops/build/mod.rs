//! The whole path: compile, split, audit, pack, sign and publish.

mod attest;
mod compile;
mod compressors;
mod goods;
mod report;
mod shelve;

use std::collections::BTreeMap;

pub use compile::Engine;
pub(super) use compressors::Compressors;
pub(super) use goods::{Good, gather};
pub use report::Built;

use super::lock::{Unpinned, pinned_workspace};
use super::plan::{TaskReport, next_release};
use super::repo::{open_publisher, recover};
use super::{Held, Setup, keys};
use crate::build::{Builder, Outcome, Stage};
use crate::model::{Digest, Distro, Fault, Format, Result, wording};
use crate::plan::{Plan, Release, Task};
use crate::repo::{Naming, Repository, Showcase, refuse_occupied};
use crate::split::{Split, audit};

/// With `keep_going`, what could be built is published, and the report carries the failures.
pub fn build(setup: &Setup<'_>, engine: &Engine, keep_going: bool) -> Result<Built> {
    let (order, saved) = engine.order(setup)?;
    let workspace = match &saved {
        Some(saved) => saved.workspace(setup)?,
        None => pinned_workspace(setup, &order, Unpinned::Record)?,
    };
    let mut plan = Plan::new(&workspace, &order.request)?;
    let (matrix, progress) = (&workspace.matrix, setup.progress);
    let site = setup.site()?;
    // A wrong key or passphrase must show before hours of compiling.
    let signer = keys::signer(setup, &*site, &[])?;
    if Repository::claimed_settings(&*site)?.is_none() {
        refuse_occupied(&*site)?;
    }
    if matches!(engine, Engine::Slurm(_)) {
        keys::warn_if_nodes_can_sign(setup, &*site)?;
    }

    let cache = setup.open_cache()?;
    let compressors = Compressors::new(&cache, matrix);
    let first_packed = compressors.of(matrix.output.formats.first().copied().unwrap_or(Format::Deb));
    let builder =
        saved.as_ref().map_or_else(|| setup.builder(&plan, &cache), |saved| saved.builder(setup, &plan, &cache));
    let builder = Builder { keep_going, packing: Some((first_packed, plan.targets())), ..builder };
    let mut surveys = builder.survey()?;
    saved.iter().try_for_each(|saved| saved.check_release(&workspace))?;
    builder.bring(&mut surveys, |_| true)?;
    let outcomes = engine.run(setup, &workspace, &builder, &surveys)?;
    let mut tasks = TaskReport::of_all(&plan, &surveys);
    let failure = TaskReport::note_outcomes(&mut tasks, &outcomes);
    if let Some(error) = failure.clone().filter(|error| !keep_going || error.fault == Fault::Interrupted) {
        return Err(error);
    }

    let splits = split_by_root(&plan, &builder, &outcomes)?;
    audit_all(&plan, &builder, &splits)?;
    let mut goods = gather(&plan, &splits, &outcomes)?;
    progress.phase("compress", 0);
    compressors.prepare(goods.iter().map(|good| &good.package))?;
    drop((splits, builder));

    let mut publisher = open_publisher(setup, &*site, &signer, &Naming::of(Some(matrix)))?;
    recover(setup, &mut publisher, false)?;
    publisher.show(Showcase::of(matrix))?;
    publisher.record_families(matrix.families())?;
    if order.request.release == Some(Release::Next) {
        // The same packages as those of a run that was interrupted keep the release that it gave them.
        let request =
            Digest::of_value(&Vec::from_iter(goods.iter().map(|good| (&good.shelf, good.package.fingerprint()))));
        let is_published = publisher.begin_once(plan.channel, request)?.is_some();
        let next = next_release(&plan, Some(&publisher.repository))?;
        plan.version.release = if is_published { next - 1 } else { next };
        goods.iter_mut().for_each(|good| good.set_version(plan.version, plan.file_time()));
    }
    let mut draft = publisher.draft(plan.channel)?;
    let packer = shelve::Packer { plan: &plan, publisher: &publisher, compressors: &compressors, progress };
    let shelved = packer.shelve(&mut draft, &goods)?;
    progress.phase("publish", 0);
    let recipes = setup.recipes_of(&order).filter(|folder| folder.is_relative());
    let run = attest::Run { plan: &plan, request: &order.request, recipes, outcomes: &outcomes };
    let provenance = run.attest(&publisher, &mut draft, &shelved)?;
    let action = format!("build {} for {}", plan.version.native(), wording::some_of(plan.targets(), 4));
    let snapshot = publisher.commit(&mut draft, &action)?;

    let selected = draft.shelves.iter().filter(|(name, _)| goods.iter().any(|good| good.shelf == **name));
    let built = Built {
        overview: (&plan).into(),
        repository: site.location(),
        base_url: publisher.base_url.clone(),
        snapshot,
        key: (&signer.certificate).into(),
        tasks,
        packages: report::files(&draft, &shelved),
        provenance,
        held: Held::of(plan.channel, selected),
        install: report::instructions(&plan, &publisher, &draft, &shelved)?,
        failure,
    };
    publisher.end_once(|journal| _ = journal.commits.remove(plan.channel.name())).map(|()| built)
}

pub(super) fn split_by_root<'a>(
    plan: &'a Plan<'_>,
    builder: &Builder<'_>,
    outcomes: &'a [Outcome],
) -> Result<BTreeMap<&'a str, Split<'a>>> {
    let mut by_root = BTreeMap::<&str, Vec<(&Task, &Stage)>>::new();
    by_root.extend(plan.all_columns().map(|column| (column.distro.root.as_str(), Vec::new())));
    for (task, outcome) in plan.tasks.iter().zip(outcomes) {
        by_root.entry(&task.root.name).or_default().extend(outcome.stage().map(|stage| (task, stage)));
    }
    let mut splits = BTreeMap::new();
    for (root, built) in by_root {
        let stages: Vec<&Stage> = built.iter().map(|(_, stage)| *stage).collect();
        let ask_root = |sonames: &_| builder.system_libraries(&plan.matrix.roots[root], sonames, &stages);
        splits.insert(root, Split::new(plan, &built, ask_root, builder.progress)?);
    }
    Ok(splits)
}

fn audit_all(plan: &Plan<'_>, builder: &Builder<'_>, splits: &BTreeMap<&str, Split<'_>>) -> Result<()> {
    splits.iter().try_for_each(|(root, split)| {
        let selected = plan.columns.iter().map(|column| &column.distro).filter(|distro| distro.root == *root);
        let mut distros: Vec<&Distro> = selected.collect();
        if distros.is_empty() {
            distros.push(&plan.matrix.output.portable);
        }
        audit(plan, split, &distros, builder.cache, builder.progress)
    })
}
