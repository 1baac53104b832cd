//! A worker's job: runs tasks of a saved plan into the cache. It opens no key and no repository.

use std::path::Path;

use serde::Serialize;

use super::context::GlobalContext;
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
pub fn run(context: &GlobalContext<'_>, name: &str, ids: &[String], scratch: Option<&Path>) -> Result<Worked> {
    let cache = context.open_cache()?;
    let saved = SavedPlan::load(context, &cache, name)?;
    let workspace = saved.workspace(context)?;
    let mut plan = Plan::new(&workspace, &saved.request.request)?;
    let asked = plan.keep_tasks(ids)?;
    let builder = Builder { worker: Some(Worker { scratch }), ..saved.builder(context, &plan, &cache) };
    let mut states = builder.task_states()?;

    let to_run = asked.iter().filter(|&&index| matches!(states[index].status, Status::MustRun(_)));
    let wanted = plan.with_needs(to_run.copied());
    builder.bring(&mut states, |index| wanted.contains(&index))?;
    let outcomes = builder.run(&states, |index| wanted.contains(&index))?;
    builder.share(wanted.union(&asked).map(|&index| states[index].key))?;

    let mut tasks = TaskReport::of_all(&plan, &states);
    let failure = TaskReport::note_outcomes(&mut tasks, &outcomes);
    Ok(Worked { plan: name.into(), tasks, failure })
}
