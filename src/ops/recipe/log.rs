//! Finds the logs of a recipe's last builds and tests.

use std::path::PathBuf;

use serde::Serialize;

use super::selected::SelectedRecipe;
use crate::build::{Ending, Log, LogStatus, Status, TaskState, Unpinned, tail_of};
use crate::model::{Digest, Error, Result, Silent, Target, wording};
use crate::ops::context::GlobalContext;
use crate::plan::BuildRequest;
use crate::store::cache::Cache;
use crate::sys::atomic;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Logs {
    pub recipe: String,
    /// The failed ones come last, where a terminal leaves them in sight.
    pub logs: Vec<FoundLog>,
    /// The selected tasks that have no log here.
    pub missing: Vec<String>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct FoundLog {
    pub id: String,
    pub target: Option<Target>,
    pub root: String,
    pub status: LogStatus,
    /// Whether the recipe, its source or its toolchain has changed since.
    pub outdated: bool,
    pub path: PathBuf,
    /// Left for the caller to read, since a log may be huge.
    pub text: String,
}

pub fn logs(context: &GlobalContext<'_>, build: &BuildRequest, typed: &str) -> Result<Logs> {
    let recipe = SelectedRecipe::new(context, build, typed, Unpinned::UseCached)?;
    let (plan, cache) = (recipe.plan()?, Cache::peek(&context.cache_folder())?);
    // A log is of use even while the source that it tells of is missing.
    let mut keys = context.key_calculator(&plan, &cache, None);
    keys.roots.progress = &Silent;
    let states = keys.task_states().unwrap_or_default();
    let is_in_place = |&index: &usize| matches!(states.get(index), Some(TaskState { status: Status::InPlace(_), .. }));

    let mut report = Logs { recipe: recipe.name.clone(), logs: Vec::new(), missing: Vec::new() };
    for index in recipe.tasks(&plan).into_iter().filter(|index| !is_in_place(index)) {
        let task = &plan.tasks[index];
        let key = states.get(index).map(|state| state.key);
        report.look_for(&cache, &task.id, task.target, &task.root.name, key)?;
    }
    // A test has a log only where it ran, and no key until its files are built.
    let tests = Vec::from_iter(plan.tests.iter().filter(|test| test.recipe == recipe.name));
    for test in tests.iter().filter(|test| Log::path_of(&cache, &test.id).exists()) {
        report.look_for(&cache, &test.id, test.target, &test.root.name, None)?;
    }
    report.logs.sort_by_key(|log| log.status);

    let missing = wording::some_of(&report.missing, 4);
    if report.logs.is_empty() && report.missing.is_empty() && !tests.is_empty() {
        let command = recipe.commands(context).for_selection(&format!("test {}", recipe.name));
        return Err(Error::job(format!("there is no log of {} in {}", tests[0].id, cache.root().display()))
            .help(format!("`{command}` writes one")));
    } else if report.logs.is_empty() && report.missing.is_empty() {
        return Err(recipe.runs_nothing(context, "log"));
    } else if report.logs.is_empty() {
        let command = recipe.commands(context).for_selection(&format!("build {} --force --no-publish", recipe.name));
        return Err(Error::job(format!("there is no log of {missing} in {}", cache.root().display()))
            .help(format!("a log stays on the machine that built it, until a prune; `{command}` writes one")));
    } else if !report.missing.is_empty() {
        context.progress.note(&format!("there is no log of {missing}"));
    }
    let outdated = wording::some_of(report.logs.iter().filter(|log| log.outdated).map(|log| &log.id), 4);
    if !outdated.is_empty() {
        context.progress.note(&format!("the inputs of {outdated} have changed since this log was written"));
    }
    Ok(report)
}

impl Logs {
    /// `key` is the one that a run would have now, if that is known.
    fn look_for(
        &mut self,
        cache: &Cache,
        id: &str,
        target: Option<Target>,
        root: &str,
        key: Option<Digest>,
    ) -> Result<()> {
        let path = Log::path_of(cache, id);
        let Some(file) = atomic::if_present(fs_err::File::open(&path))? else {
            self.missing.push(id.into());
            return Ok(());
        };
        let Ending { status, key: logged } = Ending::of(&tail_of(&file));
        let outdated = logged.zip(key).is_some_and(|(logged, now)| logged != now);
        self.logs.push(FoundLog {
            id: id.into(),
            target,
            root: root.into(),
            status,
            outdated,
            path,
            text: String::new(),
        });
        Ok(())
    }
}
