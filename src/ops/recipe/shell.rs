//! Opens a shell in the folder that a failed build or test left, or in a fresh one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::Serialize;

use super::commands::with_commands;
use super::selected::SelectedRecipe;
use crate::build::{Attempt, Executor, OpenedFolder, TaskReport, Unpinned, check_pins, download_builds, open_task};
use crate::model::{Error, Result, wording};
use crate::ops::context::GlobalContext;
use crate::plan::{BuildRequest, Plan};
use crate::split::split_by_root;
use crate::store::cache::Cache;
use crate::sys::terminal;
use crate::testing::open_test;
use crate::workspace::System;

pub struct ShellOptions {
    pub fresh: bool,
    /// Open a test's folder and not a build's. It may name the test.
    pub test: Option<Option<String>>,
    /// A program and its arguments, in place of the shell.
    pub command: Vec<OsString>,
    /// Standard output is for our report, so the program prints to standard error.
    pub keeps_stdout: bool,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ShellReport {
    pub id: String,
    /// The work folder, as this machine sees it.
    pub folder: PathBuf,
    /// Whether it is the folder of a failure.
    pub failed: bool,
    /// The program's exit code, unless a signal ended it.
    pub code: Option<i32>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

pub fn shell(
    context: &GlobalContext<'_>,
    build: &BuildRequest,
    typed: &str,
    options: &ShellOptions,
) -> Result<ShellReport> {
    let recipe = SelectedRecipe::new(context, build, typed, Unpinned::UpdateLockFile)?;
    let (mut plan, cache, progress) = (recipe.plan()?, context.open_cache()?, context.progress);
    let ids = candidates(&recipe, &plan, options)?;
    let has_failed = |id: &&String| Attempt::all_of(&cache, id).iter().any(|(_, attempt)| !attempt.is_fresh);
    let Some(id) = ids.iter().find(has_failed).or(ids.first()) else {
        return Err(recipe.runs_nothing(context, "build folder"));
    };
    let is_test = plan.tests.iter().any(|planned| planned.id == *id);
    if ids.len() > 1 {
        let others = wording::some_of(ids.iter().filter(|other| *other != id), 4);
        let more = if is_test { "`--test=NAME`, " } else { "" };
        progress.note(&format!("this is {id}; {more}`--gfx` and `--distro` choose among {others}"));
    }
    let open = if is_test { build_and_open_test } else { open_build };
    let OpenedFolder { work, is_failure, mut command, rerun } =
        open(context, &mut plan, &cache, id, options).map_err(|error| with_commands(error, context, &recipe.build))?;

    let is_typed = options.command.is_empty() && terminal::is_input();
    if options.command.is_empty() {
        let kind = match (is_failure, is_test) {
            (true, _) => "the folder that it failed in",
            (_, true) => "a folder with its files",
            _ => "a folder with its source",
        };
        // A patch that failed leaves no script.
        let has_script = is_test || work.path.join("build.sh").exists();
        let rerun = if has_script { format!("`{rerun}` runs its script. ") } else { String::new() };
        progress.note(&format!(
            "{id}: {kind}, {}\n{rerun}Nothing that you do here is packed, and its next run removes the folder",
            work.path.display()
        ));
    }
    progress.pause();
    let status = terminal::run(&mut command, options.keeps_stdout)?;
    let program = options.command.first().map_or("sh".into(), |program| program.to_string_lossy());
    // A shell that is typed to ends with the status of whatever ran last.
    let failure = (!status.success() && !is_typed).then(|| Error::job(format!("`{program}` failed ({status})")));
    Ok(ShellReport { id: id.clone(), folder: work.path.clone(), failed: is_failure, code: status.code(), failure })
}

/// The ids of the recipe's tasks, or of its tests if those are asked for or it builds nothing.
fn candidates(recipe: &SelectedRecipe, plan: &Plan<'_>, options: &ShellOptions) -> Result<Vec<String>> {
    let tasks = recipe.tasks(plan).into_iter().map(|index| &plan.tasks[index]);
    let ids: Vec<String> =
        tasks.filter(|task| task.build.system != System::Prebuilt).map(|task| task.id.clone()).collect();
    if options.test.is_none() && !ids.is_empty() {
        return Ok(ids);
    }
    let name = options.test.as_ref().and_then(Option::as_deref);
    let all = || plan.tests.iter().filter(|planned| planned.recipe == recipe.name);
    let mut tests: Vec<_> = all().filter(|planned| name.is_none_or(|name| planned.test.name == name)).collect();
    if tests.is_empty() && options.test.is_some() {
        let named = name.map(|name| format!(" `{name}`")).unwrap_or_default();
        let names: BTreeSet<&String> = all().map(|planned| &planned.test.name).collect();
        let help = match name {
            Some(name) if !names.is_empty() => wording::suggest(name, names),
            _ => "add a [test] table with run = \"…\"".into(),
        };
        return Err(Error::input(format!("the recipe `{}` has no test{named}", recipe.name)).help(help));
    }
    tests.sort_by_key(|planned| planned.test.needs_gpu);
    Ok(tests.into_iter().map(|planned| planned.id.clone()).collect())
}

fn build_and_open_test(
    context: &GlobalContext<'_>,
    plan: &mut Plan<'_>,
    cache: &Cache,
    id: &String,
    options: &ShellOptions,
) -> Result<OpenedFolder> {
    plan.keep_tasks_and_tests(std::slice::from_ref(id))?;
    let keys = context.key_calculator(plan, cache, None);
    check_pins(&plan.tasks, keys.roots)?;
    let mut states = keys.task_states()?;
    download_builds(cache, &plan.tasks, &mut states, |_| true, context.progress)?;
    let outcomes = Executor::new(plan, keys.roots, context.jobs).run(&states, |_| true)?;
    TaskReport::check_outcomes(plan, &states, &outcomes)?;
    let splits = split_by_root(plan, &outcomes, keys.roots)?;
    open_test(&keys, plan, &splits, options.fresh, &options.command, context.jobs)
}

fn open_build(
    context: &GlobalContext<'_>,
    plan: &mut Plan<'_>,
    cache: &Cache,
    id: &String,
    options: &ShellOptions,
) -> Result<OpenedFolder> {
    // A task comes after those that it needs, so this one is now the last.
    plan.keep_tasks(std::slice::from_ref(id))?;
    let keys = context.key_calculator(plan, cache, None);
    check_pins(&plan.tasks, keys.roots)?;
    open_task(&keys, plan, options.fresh, &options.command, context.jobs)
}
