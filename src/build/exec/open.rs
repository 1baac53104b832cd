//! Opens the folder that a failed task left, or a fresh one, for a shell.

use std::ffi::OsString;
use std::process::Command;

use super::attempt::Shell;
use super::report::TaskReport;
use super::run::ReadyTask;
use super::schedule::Executor;
use super::work_folder::WorkFolder;
use crate::build::cache::{KeyCalculator, download_builds};
use crate::build::root::Sandbox;
use crate::model::Result;
use crate::plan::Plan;

/// A work folder that is ours until this is dropped, and the command that enters it.
pub struct OpenedFolder {
    pub work: WorkFolder,
    pub is_failure: bool,
    pub command: Command,
    /// What to type to run the script.
    pub rerun: String,
}

/// For the plan's last task. A fresh folder needs the results of the others, so those are built first.
/// `program` runs in place of the shell, unless it is empty.
pub fn open_task(
    keys: &KeyCalculator<'_>,
    plan: &Plan<'_>,
    fresh: bool,
    program: &[OsString],
    jobs: usize,
) -> Result<OpenedFolder> {
    let (index, roots) = (plan.tasks.len() - 1, keys.roots);
    let (task, mut states) = (&plan.tasks[index], keys.task_states()?);
    let left = if fresh { None } else { WorkFolder::reopen(roots.cache, &task.id, states[index].key, roots.progress)? };

    let executor = Executor::new(plan, roots, jobs);
    let (root, compiler) = executor.root_and_compiler(&states, index)?;
    let is_wanted = |other: usize| other != index && left.is_none();
    download_builds(roots.cache, &plan.tasks, &mut states, is_wanted, roots.progress)?;
    let outcomes = executor.run(&states, is_wanted)?;
    TaskReport::check_outcomes(plan, &states, &outcomes)?;
    let needs = task.needs.iter().filter_map(|&need| outcomes[need].staged_tree().cloned()).collect();
    let ready = ReadyTask { task, state: &states[index], root: &root, compiler: compiler.as_deref(), needs, jobs };
    let (work, is_failure) = match left {
        Some(left) => left,
        None => (executor.runner.fresh_folder(&ready)?, false),
    };

    let sandbox = Sandbox(&root);
    let seen = sandbox.work_path(&work.path);
    // A patch may have failed, or the build may have removed its source.
    let subdir = task.build.source.subdir.iter().map(|(subdir, _)| format!("src/{subdir}"));
    let start = subdir.chain(["src".into()]).find(|folder| work.path.join(folder).is_dir()).unwrap_or_default();
    let environment = executor.runner.script(&ready, &seen.to_string_lossy()).environment();
    let shell = Shell { id: &task.id, root: &root, folder: &seen.join(start), program };
    let command = shell.command(|program| sandbox.command(program, &work.path, &environment))?;
    Ok(OpenedFolder { work, is_failure, command, rerun: format!("sh -e {}/build.sh", seen.display()) })
}
