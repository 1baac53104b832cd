//! Runs tests on demand. It builds what the cache lacks, and opens no key and no repository.

use std::collections::BTreeSet;

use serde::Serialize;

use super::compile::Engine;
use super::selection::Selection;
use crate::build::{TaskReport, Unpinned, check_pins, download_builds};
use crate::model::{Error, Fault, Result};
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_for_images;
use crate::ops::recipe::with_commands;
use crate::plan::{BuildRequest, Overview, Plan};
use crate::split::split_by_root;
use crate::testing::{Runner, TestReport, Tester};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct TestRun {
    #[serde(flatten)]
    pub overview: Overview,
    pub tasks: Vec<TaskReport>,
    pub tests: Vec<TestReport>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// Runs the tests of the recipes that the request names, or of all, whether or not they have passed before.
/// With `require_gpu`, one that cannot run on this machine is a failure.
pub fn test(context: &GlobalContext<'_>, build: &BuildRequest, require_gpu: bool) -> Result<TestRun> {
    let explained = |error| with_commands(error, context, build);
    let run = test_recipes(context, build, require_gpu, None).map_err(explained)?;
    Ok(TestRun { failure: run.failure.map(explained), ..run })
}

/// `named` are the recipes to test, if the selection has been widened beyond them.
fn test_recipes(
    context: &GlobalContext<'_>,
    build: &BuildRequest,
    require_gpu: bool,
    named: Option<&BTreeSet<String>>,
) -> Result<TestRun> {
    let workspace = pinned_for_images(context, build, Unpinned::UpdateLockFile, &|_| false)?;
    let mut plan = Plan::new(&workspace, &build.request)?;
    let named = &named.unwrap_or(&plan.named).clone();
    plan.keep_tests_of(named)?;
    let (cache, engine) = (&context.open_cache()?, &Engine::Local(build.clone()));
    let keys = context.key_calculator(&plan, cache, None);
    check_pins(&plan.tasks, keys.roots)?;
    let mut states = keys.task_states()?;
    let tester = Tester::new(&keys, Runner::Again, context.jobs, true)?;
    download_builds(cache, &plan.tasks, &mut states, |_| true, context.progress)?;
    let outcomes = &engine.run(context, &workspace, &plan, &keys, &states, true)?;
    let mut tasks = TaskReport::of_all(&plan, &states);
    let failure = TaskReport::note_outcomes(&mut tasks, outcomes);
    if let Some(interrupted) = failure.clone().filter(|error| error.fault == Fault::Interrupted) {
        return Err(interrupted);
    }
    let selection = Selection { context, engine, workspace: &workspace, build, plan: &plan, outcomes, cache };
    if let Some(wider) = selection.widened(false)? {
        let mut run = test_recipes(context, &wider.build_request(context)?.0, require_gpu, Some(named))?;
        TaskReport::keep_built(&mut run.tasks, tasks);
        return Ok(run);
    }
    let tested = tester.run(&plan, &split_by_root(&plan, outcomes, keys.roots)?)?;
    let failure = tested.failure(failure).or_else(|| tested.require_all_run().err().filter(|_| require_gpu));
    Ok(TestRun { overview: (&plan).into(), tasks, failure, tests: tested.0 })
}
