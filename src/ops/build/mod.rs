//! The whole path: compile, split, audit, pack, sign and publish.

mod attest;
mod compile;
mod report;
mod shelve;

use std::collections::BTreeMap;

pub use attest::{Made, Run, TOOL};
pub use compile::Engine;
pub use report::Built;

use super::context::GlobalContext;
use super::keys;
use super::lock::pinned_workspace;
use super::plan::next_release;
use super::repo::{open_publisher, recover};
use crate::build::{
    KeyCalculator, Outcome, Precompressor, Roots, StagedTree, TaskReport, Unpinned, download_builds, system_libraries,
};
use crate::model::{Digest, Distro, Fault, Format, Result, wording};
use crate::pack::{Compressors, gather};
use crate::plan::{Plan, Release, Task};
use crate::repo::UnindexedVersion;
use crate::repo::state::{Naming, PageSettings, Repository, refuse_occupied};
use crate::split::{Split, audit};

/// With `keep_going`, what could be built is published, and the report carries the failures.
pub fn build(context: &GlobalContext<'_>, engine: &Engine, keep_going: bool) -> Result<Built> {
    let (request, saved) = engine.request(context)?;
    let workspace = match &saved {
        Some(saved) => saved.with_pins(context.workspace(&request)?),
        None => pinned_workspace(context, &request, Unpinned::UpdateLockFile)?,
    };
    let mut plan = Plan::new(&workspace, &request.request)?;
    let (matrix, progress) = (&workspace.matrix, context.progress);
    let storage = context.storage()?;
    // A wrong key or passphrase must show before hours of compiling.
    let signer = keys::signer(context, &*storage, &[])?;
    if Repository::claimed_settings(&*storage)?.is_none() {
        refuse_occupied(&*storage)?;
    }
    if matches!(engine, Engine::Slurm(_)) {
        keys::warn_if_nodes_can_sign(context, &*storage)?;
    }

    let cache = context.open_cache()?;
    let compressors = Compressors::new(&cache, matrix);
    let first_packed = compressors.of(matrix.output.formats.first().copied().unwrap_or(Format::Deb));
    let targets = plan.targets();
    let precompressor = Some(Precompressor { chunks: first_packed, targets: &targets });
    let keys = KeyCalculator { precompressor, ..context.key_calculator(&plan, &cache, saved.as_ref()) };
    let mut states = keys.task_states()?;
    saved.iter().try_for_each(|saved| saved.check_release(&workspace))?;
    download_builds(&cache, &plan.tasks, &mut states, |_| true, progress)?;
    let outcomes = engine.run(context, &workspace, &plan, &keys, &states, keep_going)?;
    let mut tasks = TaskReport::of_all(&plan, &states);
    let failure = TaskReport::note_outcomes(&mut tasks, &outcomes);
    if let Some(error) = failure.clone().filter(|error| !keep_going || error.fault == Fault::Interrupted) {
        return Err(error);
    }

    let splits = split_by_root(&plan, keys.roots, &outcomes)?;
    audit_all(&plan, keys.roots, &splits)?;
    let mut artifacts = gather(&plan, &splits, &outcomes)?;
    progress.phase("compress", 0);
    compressors.prepare(artifacts.iter().map(|artifact| &artifact.package))?;
    drop(splits);

    let mut publisher = open_publisher(context, &*storage, &signer, &Naming::of(Some(matrix)))?;
    recover(context, &mut publisher, false)?;
    publisher.show(PageSettings::of(matrix))?;
    publisher.record_families(matrix.families())?;
    if request.request.release == Some(Release::Next) {
        // The same packages as those of a run that was interrupted keep the release that it gave them.
        let request = Digest::of_value(&Vec::from_iter(
            artifacts.iter().map(|artifact| (&artifact.subrepo, artifact.package.fingerprint())),
        ));
        let is_published = publisher.begin_once(plan.channel, request)?.is_some();
        let next = next_release(&plan, Some(&publisher.repository))?;
        plan.version.release = if is_published { next - 1 } else { next };
        artifacts.iter_mut().for_each(|artifact| artifact.set_version(plan.version, plan.file_time()));
    }
    let mut draft = publisher.draft(plan.channel)?;
    let packer = shelve::Packer { plan: &plan, publisher: &publisher, compressors: &compressors, progress };
    let added = packer.add_artifacts(&mut draft, &artifacts)?;
    progress.phase("publish", 0);
    let recipes = context.recipes_of(&request).filter(|folder| folder.is_relative());
    let run = attest::Run { plan: &plan, request: &request.request, recipes, outcomes: &outcomes };
    let provenance = run.attest(&publisher, &mut draft, &added)?;
    let action = format!("build {} for {}", plan.version.native(), wording::some_of(plan.targets(), 4));
    let snapshot = publisher.commit(&mut draft, &action)?;

    let selected =
        draft.subrepos.iter().filter(|(name, _)| artifacts.iter().any(|artifact| artifact.subrepo == **name));
    let built = Built {
        overview: (&plan).into(),
        repository: storage.location(),
        base_url: publisher.base_url.clone(),
        snapshot,
        key: (&signer.certificate).into(),
        tasks,
        packages: report::files(&draft, &added),
        provenance,
        unindexed: UnindexedVersion::of(plan.channel, selected),
        install: report::instructions(&plan, &publisher, &draft, &added)?,
        failure,
    };
    publisher.end_once(|journal| _ = journal.commits.remove(plan.channel.name())).map(|()| built)
}

pub(super) fn split_by_root<'a>(
    plan: &'a Plan<'_>,
    roots: Roots<'_>,
    outcomes: &'a [Outcome],
) -> Result<BTreeMap<&'a str, Split<'a>>> {
    let mut by_root = BTreeMap::<&str, Vec<(&Task, &StagedTree)>>::new();
    by_root.extend(plan.all_columns().map(|column| (column.distro.root.as_str(), Vec::new())));
    for (task, outcome) in plan.tasks.iter().zip(outcomes) {
        by_root.entry(&task.root.name).or_default().extend(outcome.staged_tree().map(|stage| (task, stage)));
    }
    let mut splits = BTreeMap::new();
    for (root, built) in by_root {
        let stages: Vec<&StagedTree> = built.iter().map(|(_, stage)| *stage).collect();
        let ask_root = |sonames: &_| system_libraries(roots, &plan.matrix.roots[root], sonames, &stages);
        splits.insert(root, Split::new(plan, &built, ask_root, roots.progress)?);
    }
    Ok(splits)
}

fn audit_all(plan: &Plan<'_>, roots: Roots<'_>, splits: &BTreeMap<&str, Split<'_>>) -> Result<()> {
    splits.iter().try_for_each(|(root, split)| {
        let selected = plan.columns.iter().map(|column| &column.distro).filter(|distro| distro.root == *root);
        let mut distros: Vec<&Distro> = selected.collect();
        if distros.is_empty() {
            distros.push(&plan.matrix.output.portable);
        }
        audit(plan, split, &distros, roots.cache, roots.progress)
    })
}
