//! Where a build's staged trees come from: this machine, Slurm, or workers that have already run.

use crate::build::{Builder, Outcome, Status, TaskState};
use crate::model::{Error, Result};
use crate::ops::context::{BuildRequest, GlobalContext};
use crate::ops::saved_plan::SavedPlan;
use crate::workspace::Workspace;

pub enum Engine {
    Local(BuildRequest),
    Slurm(BuildRequest),
    /// The name of a saved plan. No recipe's code then runs on the machine that has the key.
    Collect(String),
}

impl Engine {
    pub(super) fn request(&self, context: &GlobalContext<'_>) -> Result<(BuildRequest, Option<SavedPlan>)> {
        match self {
            Self::Local(request) | Self::Slurm(request) => Ok((request.clone(), None)),
            Self::Collect(name) => {
                SavedPlan::load(context, &context.open_cache()?, name).map(|saved| (saved.request.clone(), Some(saved)))
            }
        }
    }

    pub(super) fn run(
        &self,
        context: &GlobalContext<'_>,
        workspace: &Workspace,
        builder: &Builder<'_>,
        states: &[TaskState],
    ) -> Result<Vec<Outcome>> {
        let outcomes = match self {
            Self::Local(_) => builder.run(states, |_| true)?,
            Self::Slurm(request) => {
                let name = SavedPlan::new(context, workspace, request, builder, states)?.save(builder.cache, None)?;
                builder.run_on_slurm(states, &worker(context, builder, &name)?)?
            }
            Self::Collect(name) => return Ok(collected(builder, states, name)),
        };
        // The release does not depend on it, and the credentials may be for reading only.
        if let Err(error) = builder.share(states.iter().map(|state| state.key)) {
            context.progress.warn(&format!("other machines will not get these builds: {error}"));
        }
        Ok(outcomes)
    }
}

fn worker(context: &GlobalContext<'_>, builder: &Builder<'_>, plan: &str) -> Result<Vec<String>> {
    let (program, workspace) = (std::env::current_exe()?, fs_err::canonicalize(&context.folder)?);
    let [program, workspace, cache] = [&program, &workspace, builder.cache.root()].map(|path| path.to_string_lossy());
    Ok([&program, "-C", &workspace, "--cache", &cache, "--offline", "task", "--plan", plan].map(String::from).into())
}

fn collected(builder: &Builder<'_>, states: &[TaskState], plan: &str) -> Vec<Outcome> {
    let outcome = |(id, state): (&String, &TaskState)| match (&state.status, state.stage()) {
        (Status::MustRun(reason), _) => Outcome::Failed(
            Error::job(format!("{id} has no result to collect: {reason}"))
                .help(format!("run `rockpkg task {id} --plan {plan}` with the same `--cache`")),
        ),
        (_, stage) => stage.cloned().map_or(Outcome::NotRun, Outcome::Done),
    };
    builder.tasks.iter().map(|task| &task.id).zip(states).map(outcome).collect()
}
