//! The whole path: compile, split, audit, pack, sign and publish.

mod compile;
mod report;
mod selection;

pub use compile::Engine;
pub use report::Built;

use self::selection::Selection;
use super::context::GlobalContext;
use super::lock::pinned_workspace;
use crate::build::{KeyCalculator, Outcome, Precompressor, Roots, TaskReport, Unpinned, download_builds};
use crate::model::{Fault, Format, Result, wording};
use crate::pack;
use crate::pack::{Artifact, Compressors};
use crate::plan::{Plan, Release};
use crate::provenance::Run;
use crate::repo::keys::KeyOptions;
use crate::repo::{Naming, Packer, PageSettings, Repository, UnindexedVersion, refuse_occupied};
use crate::sign::Signer;
use crate::split::{audit, check_scripts, split_by_root};
use crate::store::WritableStorage;

/// With `keep_going`, what could be built is published, and the report carries the failures.
pub fn build(context: &GlobalContext<'_>, engine: &Engine, keep_going: bool) -> Result<Built> {
    let (build, saved) = engine.build_request(context)?;
    let workspace = match &saved {
        Some(saved) => saved.with_pins(context.workspace(&build)?),
        None => pinned_workspace(context, &build, Unpinned::UpdateLockFile)?,
    };
    let mut plan = Plan::new(&workspace, &build.request)?;
    check_scripts(&plan)?;
    let (matrix, progress) = (&workspace.matrix, context.progress);
    let (storage, options) = (context.storage()?, context.publish_options());
    // A wrong key or passphrase must show before hours of compiling.
    let signer = checked_signer(&options.keys, &*storage, engine)?;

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
    let selection = Selection {
        context,
        engine,
        workspace: &workspace,
        build: &build,
        plan: &plan,
        outcomes: &outcomes,
        cache: &cache,
    };
    if let Some(wider) = selection.widened(true)? {
        let mut built = self::build(context, &wider, keep_going)?;
        TaskReport::keep_built(&mut built.tasks, tasks);
        return Ok(built);
    }

    let mut artifacts = prepare_artifacts(&plan, &outcomes, keys.roots, &compressors)?;

    let mut publisher = options.lock(&*storage, &signer, &Naming::of(Some(matrix)))?;
    options.recover(&mut publisher, false)?;
    publisher.set_page_settings(PageSettings::of(matrix))?;
    publisher.record_families(matrix.families())?;
    if build.request.release == Some(Release::Next) {
        publisher.take_next_release(&mut plan, &mut artifacts)?;
    }
    let mut draft = publisher.draft(plan.channel)?;
    let packer = Packer { plan: &plan, publisher: &publisher, compressors: &compressors, progress };
    let added = packer.add_artifacts(&mut draft, &artifacts)?;
    progress.phase("publish", 0);
    let recipes = context.recipes_of(&build).filter(|folder| folder.is_relative());
    let run = Run { plan: &plan, request: &build.request, recipes, outcomes: &outcomes };
    let provenance = packer.add_provenance(&mut draft, &run, &added)?;
    let action = format!("build {} for {}", plan.version.native(), wording::some_of(plan.targets(), 4));
    let snapshot = publisher.commit(&mut draft, &action)?;

    let selected =
        draft.subrepos.iter().filter(|(name, _)| artifacts.iter().any(|artifact| artifact.subrepo == **name));
    let report = Built {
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
    publisher.end_once(|journal| _ = journal.commits.remove(plan.channel.name())).map(|()| report)
}

fn checked_signer(keys: &KeyOptions<'_>, storage: &dyn WritableStorage, engine: &Engine) -> Result<Signer> {
    let signer = keys.signer(storage, &[])?;
    if Repository::claimed_settings(storage)?.is_none() {
        refuse_occupied(storage)?;
    }
    if matches!(engine, Engine::Slurm(_)) {
        keys.warn_if_nodes_can_sign(storage)?;
    }
    Ok(signer)
}

/// Splits, audits and compresses. None of that needs the repository's lock.
fn prepare_artifacts(
    plan: &Plan<'_>,
    outcomes: &[Outcome],
    roots: Roots<'_>,
    compressors: &Compressors<'_>,
) -> Result<Vec<Artifact>> {
    let splits = split_by_root(plan, outcomes, roots)?;
    audit(plan, &splits, roots.cache, roots.progress)?;
    let artifacts = pack::artifacts(plan, &splits, outcomes)?;
    roots.progress.phase("compress", 0);
    compressors.prepare(artifacts.iter().map(|artifact| &artifact.package))?;
    Ok(artifacts)
}
