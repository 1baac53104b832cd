//! A worker's job: runs tasks and tests of a saved plan into the cache. It opens no key and no repository.

use std::path::Path;

use serde::Serialize;

use super::context::GlobalContext;
use super::recipe::with_commands;
use crate::build::{Executor, SavedPlan, Status, TaskReport, Worker, download_builds, upload_builds};
use crate::model::{Error, Result};
use crate::plan::Plan;
use crate::split::split_by_root;
use crate::sys::env;
use crate::testing::{Runner, TestReport, Tested, Tester};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct WorkerReport {
    pub plan: String,
    pub tasks: Vec<TaskReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestReport>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// Also runs any task that these need and that the cache lacks.
pub fn run(context: &GlobalContext<'_>, name: &str, ids: &[String], scratch: Option<&Path>) -> Result<WorkerReport> {
    let cache = context.open_cache()?;
    let saved = SavedPlan::load(&cache, name, &context.folder)?;
    let workspace = saved.with_pins(context.workspace(&saved.request)?);
    let mut plan = Plan::new(&workspace, &saved.request.request)?;
    let asked = plan.keep_tasks_and_tests(ids)?;
    let keys = context.key_calculator(&plan, &cache, Some(&saved));
    let mut states = keys.task_states()?;
    let worker = Worker { scratch, keys: &keys };
    let tester = Tester::new(&keys, Runner::Worker(worker), context.jobs, true)?;
    let has_tests = !plan.tests.is_empty();
    if has_tests {
        saved.check_release(&workspace)?;
    }

    let to_run = asked.iter().filter(|&&index| matches!(states[index].status, Status::MustRun(_)));
    let wanted = plan.with_needs(to_run.copied());
    download_builds(&cache, &plan.tasks, &mut states, |index| has_tests || wanted.contains(&index), context.progress)?;
    let mut executor = Executor::new(&plan, keys.roots, context.jobs);
    (executor.runner.worker, executor.keep_going) = (Some(worker), has_tests);
    executor.runner.ccache = context.ccache.as_ref();
    let outcomes = executor.run(&states, |index| wanted.contains(&index))?;
    upload_builds(&cache, wanted.union(&asked).flat_map(|&index| states[index].keys()), context.progress)?;

    let mut tasks = TaskReport::of_all(&plan, &states);
    let failure = TaskReport::note_outcomes(&mut tasks, &outcomes);
    let tested = match has_tests {
        true => tester.run(&plan, &split_by_root(&plan, &outcomes, keys.roots)?)?,
        false => Tested::default(),
    };
    // The run that submitted a Slurm job quotes its output, and names the commands itself.
    let explained =
        |error| if env::is_present("SLURM_JOB_ID") { error } else { with_commands(error, context, &saved.request) };
    let failure = tested.failure(failure).map(explained);
    Ok(WorkerReport { plan: name.into(), tasks, tests: tested.0, failure })
}
