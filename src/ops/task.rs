//! A worker's job: runs tasks of a saved plan into the cache. It opens no key and no repository.

use std::path::Path;

use serde::Serialize;

use super::Setup;
use super::plan::TaskReport;
use super::saved_plan::SavedPlan;
use crate::build::{Builder, Status, Worker};
use crate::model::{Error, Result};
use crate::plan::Plan;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Worked {
    pub plan: String,
    pub tasks: Vec<TaskReport>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// A task that these need and that the cache lacks is run too.
pub fn run(setup: &Setup<'_>, name: &str, ids: &[String], scratch: Option<&Path>) -> Result<Worked> {
    let cache = setup.open_cache()?;
    let saved = SavedPlan::load(setup, &cache, name)?;
    let workspace = saved.workspace(setup)?;
    let mut plan = Plan::new(&workspace, &saved.order.request)?;
    let asked = plan.keep_tasks(ids)?;
    let builder = Builder { worker: Some(Worker { scratch }), ..saved.builder(setup, &plan, &cache) };
    let mut surveys = builder.survey()?;

    let to_run = asked.iter().filter(|&&index| matches!(surveys[index].status, Status::MustRun(_)));
    let wanted = plan.with_needs(to_run.copied());
    builder.bring(&mut surveys, |index| wanted.contains(&index))?;
    let outcomes = builder.run(&surveys, |index| wanted.contains(&index))?;
    builder.share(wanted.union(&asked).map(|&index| surveys[index].key))?;

    let mut tasks = TaskReport::of_all(&plan, &surveys);
    let failure = TaskReport::note_outcomes(&mut tasks, &outcomes);
    Ok(Worked { plan: name.into(), tasks, failure })
}
