//! Where a build's staged trees come from: this machine, Slurm, or workers that have already run.

use crate::build::{Executor, KeyCalculator, Outcome, SavedPlan, SlurmRunner, TaskState, upload_builds};
use crate::model::Result;
use crate::ops::context::GlobalContext;
use crate::ops::plan::save_plan;
use crate::plan::{BuildRequest, Plan};
use crate::store::cache::Cache;
use crate::testing::Runner;
use crate::workspace::Workspace;

pub enum Engine {
    Local(BuildRequest),
    Slurm(BuildRequest),
    /// The name of a saved plan. No recipe's code then runs on the machine that has the key.
    Collect(String),
}

/// What a build does about tests that have not passed yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Tests {
    /// They run where the tasks do, so never on a machine that only collects.
    WithTasks,
    Here,
    Skip,
}

impl Engine {
    /// The command that a Slurm job runs a test with. Empty if no job will.
    pub(super) fn test_command(
        &self,
        context: &GlobalContext<'_>,
        workspace: &Workspace,
        keys: &KeyCalculator<'_>,
        states: &[TaskState],
    ) -> Result<Vec<String>> {
        match self {
            Self::Slurm(build) if !keys.tests.is_empty() => {
                worker_command(context, keys.roots.cache, &save_plan(context, workspace, build, keys, states, None)?)
            }
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn test_runner<'a>(&'a self, tests: Tests, slurm_command: &'a [String]) -> Runner<'a> {
        match (tests, self) {
            (Tests::Skip, _) => Runner::Skip,
            (Tests::Here, _) | (_, Self::Local(_)) => Runner::Local,
            (_, Self::Slurm(_)) => Runner::Slurm(slurm_command),
            (_, Self::Collect(name)) => Runner::Collect(name),
        }
    }

    pub(super) fn build_request(&self, context: &GlobalContext<'_>) -> Result<(BuildRequest, Option<SavedPlan>)> {
        match self {
            Self::Local(build) | Self::Slurm(build) => Ok((build.clone(), None)),
            Self::Collect(name) => {
                let saved = SavedPlan::load(&context.open_cache()?, name, &context.folder)?;
                Ok((saved.request.clone(), Some(saved)))
            }
        }
    }

    pub(super) fn run(
        &self,
        context: &GlobalContext<'_>,
        workspace: &Workspace,
        plan: &Plan<'_>,
        keys: &KeyCalculator<'_>,
        states: &[TaskState],
        keep_going: bool,
    ) -> Result<Vec<Outcome>> {
        let (tasks, roots) = (&plan.tasks, keys.roots);
        let outcomes = match self {
            Self::Local(_) => {
                let mut executor = Executor { keep_going, ..Executor::new(plan, roots, context.jobs) };
                (executor.runner.precompressor, executor.runner.ccache) = (keys.precompressor, context.ccache.as_ref());
                executor.run(states, |_| true)?
            }
            Self::Slurm(build) => {
                let name = save_plan(context, workspace, build, keys, states, None)?;
                SlurmRunner { tasks, roots, keep_going, worker: &worker_command(context, roots.cache, &name)? }
                    .run(states)?
            }
            Self::Collect(name) => return Ok(Outcome::collect(tasks, states, name)),
        };
        // Only a warning: the release does not depend on the upload, and the credentials may be read-only.
        if let Err(error) = upload_builds(roots.cache, states.iter().flat_map(TaskState::keys), context.progress) {
            context.progress.warn(&format!("other machines will not get these builds: {error}"));
        }
        Ok(outcomes)
    }
}

fn worker_command(context: &GlobalContext<'_>, cache: &Cache, plan: &str) -> Result<Vec<String>> {
    let (program, workspace) = (std::env::current_exe()?, fs_err::canonicalize(&context.folder)?);
    let [program, workspace, cache] = [&program, &workspace, cache.root()].map(|path| path.to_string_lossy());
    let words = [&program, "-C", &workspace, "--cache", &cache, "--offline", "task", "--plan", plan];
    let flags =
        [context.progress.is_verbose().then_some("--verbose"), context.ccache.is_none().then_some("--no-ccache")];
    Ok(words.into_iter().chain(flags.into_iter().flatten()).map(String::from).collect())
}
