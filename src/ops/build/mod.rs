//! The whole path: compile, split, audit, test, pack, sign and publish.

mod compile;
mod report;
mod selection;
mod test;

pub use compile::{Engine, Tests};
pub use report::{BuildReport, Built, Published, Unpublished};
pub use test::{TestRun, test};

use self::selection::Selection;
use super::context::GlobalContext;
use super::lock::pinned_workspace;
use super::recipe::{about_its_recipe, with_commands};
use crate::build::{
    KeyCalculator, Outcome, Precompressor, Roots, SavedPlan, TaskReport, Unpinned, check_pins, discard_builds,
    download_builds, ready_base, report_rebuilt,
};
use crate::model::{Fault, Result, wording};
use crate::pack;
use crate::pack::{Artifact, Compressors};
use crate::plan::{BuildRequest, Plan, Release};
use crate::provenance::Run;
use crate::repo::keys::KeyOptions;
use crate::repo::{Naming, Packer, PageSettings, Repository, Upgrades, keep_unchanged, record_kept, refuse_occupied};
use crate::sign::Signer;
use crate::split::{audit, check_scripts, split_by_root};
use crate::store::WritableStorage;
use crate::sys::parallel::release_freed_memory;
use crate::testing::{Tested, Tester};

#[derive(Clone, Copy)]
pub struct BuildOptions {
    /// What could be built is published, and the report carries the failures.
    pub keep_going: bool,
    /// Without it, no key and no repository is opened.
    pub publish: bool,
    /// The named recipes are built even if they are cached.
    pub force: bool,
    /// A package that the channel has unchanged keeps its version.
    pub changed_only: bool,
    pub tests: Tests,
}

pub fn build(context: &GlobalContext<'_>, engine: &Engine, options: BuildOptions) -> Result<BuildReport> {
    let (build, saved) = engine.build_request(context)?;
    let explained = |error| with_commands(error, context, &build);
    let mut report = run_steps(context, engine, &build, saved, options).map_err(explained)?;
    *report.failure() = report.failure().take().map(explained);
    Ok(report)
}

fn run_steps(
    context: &GlobalContext<'_>,
    engine: &Engine,
    build: &BuildRequest,
    saved: Option<SavedPlan>,
    asked: BuildOptions,
) -> Result<BuildReport> {
    let keep_going = asked.keep_going;
    let workspace = match &saved {
        Some(saved) => saved.with_pins(context.workspace(build)?),
        None => pinned_workspace(context, build, Unpinned::UpdateLockFile)?,
    };
    let mut plan = Plan::new(&workspace, &build.request)?;
    check_scripts(&plan)?;
    let (matrix, progress) = (&workspace.matrix, context.progress);
    let (storage, options) = (asked.publish.then(|| context.storage()).transpose()?, context.publish_options());
    // A wrong key or passphrase must show before hours of compiling.
    let signer = storage.as_deref().map(|storage| checked_signer(&options.keys, storage, engine)).transpose()?;

    let cache = context.open_cache()?;
    let compressors = Compressors::new(&cache, matrix);
    let (chunks, targets) = (compressors.by_root(&plan), plan.targets());
    let precompressor = asked.publish.then_some(Precompressor { chunks: &chunks, targets: &targets });
    let keys = KeyCalculator { precompressor, ..context.key_calculator(&plan, &cache, saved.as_ref()) };
    check_pins(&plan.tasks, keys.roots)?;
    let mut states = keys.task_states()?;
    saved.iter().try_for_each(|saved| saved.check_release(&workspace))?;
    let test_command = engine.test_command(context, &workspace, &keys, &states)?;
    let tester = Tester::new(&keys, engine.test_runner(asked.tests, &test_command), context.jobs, keep_going)?;
    // A base that cannot be had must show before hours of compiling too.
    plan.bases().try_for_each(|root| ready_base(keys.roots, root).map(drop))?;
    let forced = discard_builds(&cache, &mut states, |index| asked.force && plan.is_named(index))?;
    download_builds(&cache, &plan.tasks, &mut states, |_| true, progress)?;
    let outcomes = engine.run(context, &workspace, &plan, &keys, &states, keep_going)?;
    for (index, before) in forced {
        let now = outcomes[index].staged_tree();
        now.inspect(|now| report_rebuilt(&cache, &plan.tasks[index], &states[index], before.as_ref(), now, progress));
    }
    let mut tasks = TaskReport::of_all(&plan, &states);
    let failure = TaskReport::note_outcomes(&mut tasks, &outcomes);
    if let Some(error) = failure.clone().filter(|error| !keep_going || error.fault == Fault::Interrupted) {
        return Err(error);
    }
    let selection =
        Selection { context, engine, workspace: &workspace, build, plan: &plan, outcomes: &outcomes, cache: &cache };
    if let Some(wider) = selection.widened(asked.publish)? {
        let again = BuildOptions { force: false, ..asked };
        let mut report = run_steps(context, &wider, &wider.build_request(context)?.0, None, again)?;
        TaskReport::keep_built(report.tasks(), tasks);
        return Ok(report);
    }

    let (mut artifacts, tested) = prepare_artifacts(&plan, &outcomes, keys.roots, &tester)?;
    let (failure, tests) = (tested.failure(failure), tested.0);
    let Some((storage, signer)) = storage.zip(signer) else {
        let packages = report::unpacked(&artifacts)?;
        return Ok(BuildReport::Unpublished(
            Unpublished { overview: (&plan).into(), tasks, tests, packages, failure }.into(),
        ));
    };
    compressors.prepare(artifacts.iter().map(|artifact| &artifact.package), progress)?;

    let mut publisher = options.lock(&*storage, &signer, &Naming::of(Some(matrix)))?;
    options.recover(&mut publisher, false)?;
    publisher.set_page_settings(PageSettings::of(matrix))?;
    publisher.record_families(matrix.families())?;
    if artifacts.iter().any(|artifact| artifact.package.image.is_some()) {
        publisher.record_image_prefix()?;
    }
    if build.request.release == Some(Release::Next) {
        publisher.take_next_release(&mut plan, &mut artifacts)?;
    }
    let mut draft = publisher.draft(plan.channel)?;
    let upgrades = Upgrades::derive(&plan, &publisher.repository, &mut draft, &mut artifacts, progress)?;
    if asked.changed_only {
        keep_unchanged(&plan, &mut draft, &mut artifacts)?;
    }
    let packer = Packer { plan: &plan, publisher: &publisher, compressors: &compressors, progress };
    let added = packer.add_artifacts(&mut draft, &artifacts)?;
    let stranded = upgrades.record(&mut draft, &added);
    progress.phase("publish", 0);
    let recipes = context.recipes_of(build).filter(|folder| folder.is_relative());
    let run = Run { plan: &plan, request: &build.request, recipes, outcomes: &outcomes };
    let provenance = packer.add_provenance(&mut draft, &run, &added)?;
    if asked.changed_only {
        record_kept(&plan, &mut draft, &added)?;
    }
    let action = format!("build {} for {}", plan.version.native(), wording::some_of(plan.targets(), 4));
    let snapshot = publisher.commit(&mut draft, &action)?;

    let report = Built {
        overview: (&plan).into(),
        repository: storage.location(),
        base_url: publisher.base_url.clone(),
        snapshot,
        key: (&signer.certificate).into(),
        tasks,
        packages: report::files(&plan, &draft, &added),
        provenance,
        unindexed: report::unindexed(&plan, &draft, &artifacts, asked.changed_only),
        stranded,
        install: report::instructions(&plan, &publisher, &draft, &added)?,
        pull: report::pull_instructions(&plan, &publisher, &draft, &added)?,
        failure,
        tests,
    };
    publisher
        .end_once(|journal| _ = journal.commits.remove(plan.channel.name()))
        .map(|()| BuildReport::Published(report.into()))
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

/// Splits, audits and tests. None of that needs the repository's lock.
fn prepare_artifacts(
    plan: &Plan<'_>,
    outcomes: &[Outcome],
    roots: Roots<'_>,
    tester: &Tester<'_>,
) -> Result<(Vec<Artifact>, Tested)> {
    if outcomes.iter().filter_map(Outcome::staged_tree).any(|tree| tree.files.is_long()) {
        release_freed_memory();
    }
    let splits = split_by_root(plan, outcomes, roots).map_err(|error| about_its_recipe(error, plan))?;
    audit(plan, &splits, roots.cache, roots.progress)?;
    let mut artifacts = pack::artifacts(plan, &splits, outcomes, roots)?;
    pack::oci::audit(plan, &splits, &artifacts, roots.cache, roots.progress)?;
    let tested = tester.test_for_publishing(plan, &splits, &mut artifacts)?;
    Ok((artifacts, tested))
}
