//! Where a build's staged trees come from: this machine, Slurm, or workers that have already run.

use crate::build::{Builder, Outcome, Status, Survey};
use crate::model::{Error, Result};
use crate::ops::saved_plan::SavedPlan;
use crate::ops::{Order, Setup};
use crate::workspace::Workspace;

pub enum Engine {
    Local(Order),
    Slurm(Order),
    /// The name of a saved plan. No recipe's code then runs on the machine that has the key.
    Collect(String),
}

impl Engine {
    pub(super) fn order(&self, setup: &Setup<'_>) -> Result<(Order, Option<SavedPlan>)> {
        match self {
            Self::Local(order) | Self::Slurm(order) => Ok((order.clone(), None)),
            Self::Collect(name) => {
                SavedPlan::load(setup, &setup.open_cache()?, name).map(|saved| (saved.order.clone(), Some(saved)))
            }
        }
    }

    pub(super) fn run(
        &self,
        setup: &Setup<'_>,
        workspace: &Workspace,
        builder: &Builder<'_>,
        surveys: &[Survey],
    ) -> Result<Vec<Outcome>> {
        let outcomes = match self {
            Self::Local(_) => builder.run(surveys, |_| true)?,
            Self::Slurm(order) => {
                let name = SavedPlan::new(setup, workspace, order, builder, surveys)?.save(builder.cache, None)?;
                builder.run_on_slurm(surveys, &worker(setup, builder, &name)?)?
            }
            Self::Collect(name) => return Ok(collected(builder, surveys, name)),
        };
        // The release does not depend on it, and the credentials may be for reading only.
        if let Err(error) = builder.share(surveys.iter().map(|survey| survey.key)) {
            setup.progress.warn(&format!("other machines will not get these builds: {error}"));
        }
        Ok(outcomes)
    }
}

fn worker(setup: &Setup<'_>, builder: &Builder<'_>, plan: &str) -> Result<Vec<String>> {
    let (program, workspace) = (std::env::current_exe()?, fs_err::canonicalize(&setup.folder)?);
    let [program, workspace, cache] = [&program, &workspace, builder.cache.root()].map(|path| path.to_string_lossy());
    Ok([&program, "-C", &workspace, "--cache", &cache, "--offline", "task", "--plan", plan].map(String::from).into())
}

fn collected(builder: &Builder<'_>, surveys: &[Survey], plan: &str) -> Vec<Outcome> {
    let outcome = |(id, survey): (&String, &Survey)| match (&survey.status, survey.stage()) {
        (Status::MustRun(reason), _) => Outcome::Failed(
            Error::job(format!("{id} has no result to collect: {reason}"))
                .help(format!("run `rockpkg task {id} --plan {plan}` with the same `--cache`")),
        ),
        (_, stage) => stage.cloned().map_or(Outcome::NotRun, Outcome::Done),
    };
    builder.tasks.iter().map(|task| &task.id).zip(surveys).map(outcome).collect()
}
