//! Runs tasks on this machine, in parallel within `--jobs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

use rayon::prelude::*;

use super::outcome::Outcome;
use super::run::{ReadyTask, TaskRunner};
use super::work_folder::WorkFolder;
use crate::build::cache::TaskState;
use crate::build::cache::record::StagedTree;
use crate::build::root::{Roots, Sandbox, toolchain};
use crate::model::{Event, Result};
use crate::plan::{Plan, Task};
use crate::workspace::System;

/// Tasks of one group run one at a time, since they share a work folder or a key.
type Group = String;

type RootAndCompiler = (PathBuf, Option<PathBuf>);

pub struct Executor<'a> {
    pub tasks: &'a [Task],
    pub roots: Roots<'a>,
    pub runner: TaskRunner<'a>,
    pub jobs: usize,
    pub keep_going: bool,
}

impl<'a> Executor<'a> {
    pub fn new(plan: &'a Plan<'_>, roots: Roots<'a>, jobs: usize) -> Self {
        let (downloads, progress) = (roots.downloads(), roots.progress);
        let runner =
            TaskRunner { prefix: &plan.prefix, downloads, progress, precompressor: None, ccache: None, worker: None };
        Self { tasks: &plan.tasks, roots, runner, jobs, keep_going: false }
    }

    /// Runs those of the `wanted` tasks that have no result yet. Returns an outcome for every task of the plan.
    pub fn run(&self, states: &[TaskState], wanted: impl Fn(usize) -> bool) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<Outcome> = states.iter().map(Outcome::of_cached).collect();
        let mut waiting: BTreeSet<usize> =
            (0..states.len()).filter(|&index| wanted(index) && states[index].staged_tree().is_none()).collect();
        if waiting.is_empty() {
            return Ok(outcomes);
        }
        let mut prepared = BTreeMap::new();
        for (index, found) in self.prepare(states, &waiting)? {
            match found {
                Ok(found) => drop(prepared.insert(index, found)),
                Err(error) if self.keep_going => outcomes[index] = Outcome::Failed(error),
                Err(error) => return Err(error),
            }
        }
        waiting.retain(|index| prepared.contains_key(index));
        let group = |index: usize| match &self.tasks[index] {
            task if task.build.reuses_folder => format!("{}@{}", task.recipe, task.root.name),
            _ => states[index].key.to_string(),
        };

        self.runner.progress.phase("build", waiting.len());
        let mut folders = BTreeMap::<Group, WorkFolder>::new();
        let mut busy = BTreeMap::<Group, usize>::new();
        let (report, finished) = mpsc::channel();
        std::thread::scope(|scope| {
            loop {
                let mut groups = BTreeSet::new();
                let is_ready =
                    |index: &usize| self.tasks[*index].needs.iter().all(|&need| outcomes[need].staged_tree().is_some());
                let ready: Vec<usize> = waiting
                    .iter()
                    .copied()
                    .filter(is_ready)
                    .filter(|&index| !busy.contains_key(&group(index)) && groups.insert(group(index)))
                    .collect();
                for (position, &index) in ready.iter().enumerate() {
                    let free = self.jobs - busy.values().sum::<usize>();
                    if free == 0 {
                        break;
                    }
                    let (task, (root, compiler)) = (&self.tasks[index], &prepared[&index]);
                    let needs = task.needs.iter().filter_map(|&need| outcomes[need].staged_tree().cloned()).collect();
                    let jobs = free.div_ceil(ready.len() - position);
                    let ready_task =
                        ReadyTask { task, state: &states[index], root, compiler: compiler.as_deref(), needs, jobs };
                    let (report, mut folder) = (report.clone(), folders.remove(&group(index)));
                    waiting.remove(&index);
                    busy.insert(group(index), jobs);
                    scope.spawn(move || {
                        report.send((index, self.run_with_progress(&ready_task, &mut folder), folder)).ok()
                    });
                }
                let Some((index, result, folder)) = (!busy.is_empty()).then(|| finished.recv().ok()).flatten() else {
                    return;
                };
                busy.remove(&group(index));
                folders.extend(folder.map(|folder| (group(index), folder)));
                if result.is_err() && !self.keep_going {
                    waiting.clear();
                }
                outcomes[index] = result.map_or_else(Outcome::Failed, Outcome::Done);
            }
        });
        folders.into_values().try_for_each(WorkFolder::remove)?;
        Ok(outcomes)
    }

    /// Makes one task's root, and finds its GPU compiler there.
    pub fn root_and_compiler(&self, states: &[TaskState], index: usize) -> Result<RootAndCompiler> {
        self.prepare(states, &[index].into())?.swap_remove(0).1
    }

    /// Makes each task's root and finds its GPU compiler first, so that a missing program is reported at once.
    fn prepare(&self, states: &[TaskState], tasks: &BTreeSet<usize>) -> Result<Vec<(usize, Result<RootAndCompiler>)>> {
        let mut roots = BTreeMap::new();
        for task in tasks.iter().map(|&index| &self.tasks[index]).filter(|task| task.build.system != System::Prebuilt) {
            if !roots.contains_key(&task.root.name) {
                let folder = self.roots.ready(&task.root)?;
                Sandbox(&folder).try_shell().map_err(|error| error.at(&task.root.span))?;
                roots.insert(&task.root.name, folder);
            }
        }
        let check = |&index: &usize| {
            let task = &self.tasks[index];
            let root = roots.get(&task.root.name).cloned().unwrap_or_else(|| "/".into());
            let compiler = toolchain::check(task, &root);
            let as_planned =
                || self.runner.worker.map_or(Ok(()), |worker| worker.keys.check_toolchain(task, &states[index].inputs));
            (index, compiler.and_then(|compiler| as_planned().map(|()| (root, compiler))))
        };
        Ok(tasks.par_iter().map(check).collect())
    }

    fn run_with_progress(&self, ready_task: &ReadyTask<'_>, folder: &mut Option<WorkFolder>) -> Result<StagedTree> {
        let (step, started) = (&ready_task.task.id, Instant::now());
        self.runner.progress.report(Event::Started { step });
        let result = self.runner.run(ready_task, folder);
        self.runner.progress.report(Event::Finished {
            step,
            outcome: if result.is_ok() { "built" } else { "FAILED" },
            took: Some(started.elapsed()),
        });
        result
    }
}
