//! Runs tasks on this machine, in parallel within `--jobs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

use rayon::prelude::*;

use super::run::Turn;
use super::work::Work;
use crate::build::cache::TaskState;
use crate::build::cache::record::StagedTree;
use crate::build::sandbox::Sandbox;
use crate::build::{Builder, toolchain};
use crate::model::{Error, Event, Result};
use crate::workspace::System;

#[derive(Clone)]
pub enum Outcome {
    Done(StagedTree),
    Failed(Error),
    /// A task that it needs failed, or another did and we stopped.
    NotRun,
}

impl Outcome {
    pub fn stage(&self) -> Option<&StagedTree> {
        if let Self::Done(stage) = self { Some(stage) } else { None }
    }
}

/// Tasks of one lane run in turn: they share a build folder, or would store the same thing.
type Lane = String;

type RootAndCompiler = (PathBuf, Option<PathBuf>);

impl Builder<'_> {
    /// Runs those of the `wanted` tasks that have no stage yet. Gives an outcome for every task of the plan.
    pub fn run(&self, states: &[TaskState], wanted: impl Fn(usize) -> bool) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<Outcome> =
            states.iter().map(|state| state.stage().cloned().map_or(Outcome::NotRun, Outcome::Done)).collect();
        let mut waiting: BTreeSet<usize> =
            (0..states.len()).filter(|&index| wanted(index) && states[index].stage().is_none()).collect();
        if waiting.is_empty() {
            return Ok(outcomes);
        }
        let mut places = BTreeMap::new();
        for (index, place) in self.prepare(states, &waiting)? {
            match place {
                Ok(place) => drop(places.insert(index, place)),
                Err(error) if self.keep_going => outcomes[index] = Outcome::Failed(error),
                Err(error) => return Err(error),
            }
        }
        waiting.retain(|index| places.contains_key(index));
        let lane = |index: usize| match &self.tasks[index] {
            task if task.build.reuses_folder => format!("{}@{}", task.recipe, task.root.name),
            _ => states[index].key.to_string(),
        };

        self.progress.phase("build", waiting.len());
        let mut folders = BTreeMap::<Lane, Work>::new();
        let mut busy = BTreeMap::<Lane, usize>::new();
        let (report, finished) = mpsc::channel();
        std::thread::scope(|scope| {
            loop {
                let mut lanes = BTreeSet::new();
                let is_ready =
                    |index: &usize| self.tasks[*index].needs.iter().all(|&need| outcomes[need].stage().is_some());
                let ready: Vec<usize> = waiting
                    .iter()
                    .copied()
                    .filter(is_ready)
                    .filter(|&index| !busy.contains_key(&lane(index)) && lanes.insert(lane(index)))
                    .collect();
                for (place_in_line, &index) in ready.iter().enumerate() {
                    let free = self.jobs - busy.values().sum::<usize>();
                    if free == 0 {
                        break;
                    }
                    let (task, (root, compiler)) = (&self.tasks[index], &places[&index]);
                    let needs = task.needs.iter().filter_map(|&need| outcomes[need].stage().cloned()).collect();
                    let jobs = free.div_ceil(ready.len() - place_in_line);
                    let turn = Turn { task, state: &states[index], root, compiler: compiler.as_deref(), needs, jobs };
                    let (report, mut folder) = (report.clone(), folders.remove(&lane(index)));
                    waiting.remove(&index);
                    busy.insert(lane(index), jobs);
                    scope.spawn(move || report.send((index, self.run_and_tell(&turn, &mut folder), folder)).ok());
                }
                let Some((index, result, folder)) = (!busy.is_empty()).then(|| finished.recv().ok()).flatten() else {
                    return;
                };
                busy.remove(&lane(index));
                folders.extend(folder.map(|folder| (lane(index), folder)));
                if result.is_err() && !self.keep_going {
                    waiting.clear();
                }
                outcomes[index] = result.map_or_else(Outcome::Failed, Outcome::Done);
            }
        });
        folders.into_values().try_for_each(Work::remove)?;
        Ok(outcomes)
    }

    /// Each task's root and GPU compiler, so that what is missing shows before hours are spent.
    fn prepare(&self, states: &[TaskState], tasks: &BTreeSet<usize>) -> Result<Vec<(usize, Result<RootAndCompiler>)>> {
        let mut roots = BTreeMap::new();
        for task in tasks.iter().map(|&index| &self.tasks[index]).filter(|task| task.build.system != System::Prebuilt) {
            if !roots.contains_key(&task.root.name) {
                let folder = self.ready_root(&task.root)?;
                Sandbox(&folder).try_shell().map_err(|error| error.at(&task.root.span))?;
                roots.insert(&task.root.name, folder);
            }
        }
        let check = |&index: &usize| {
            let task = &self.tasks[index];
            let root = roots.get(&task.root.name).cloned().unwrap_or_else(|| "/".into());
            let compiler = toolchain::check(task, &root);
            let as_planned = || self.check_planned_toolchain(task, &states[index].inputs);
            (index, compiler.and_then(|compiler| as_planned().map(|()| (root, compiler))))
        };
        Ok(tasks.par_iter().map(check).collect())
    }

    fn run_and_tell(&self, turn: &Turn<'_>, folder: &mut Option<Work>) -> Result<StagedTree> {
        let (step, started) = (&turn.task.id, Instant::now());
        self.progress.tell(Event::Started { step });
        let result = self.run_task(turn, folder);
        self.progress.tell(Event::Finished {
            step,
            outcome: if result.is_ok() { "built" } else { "FAILED" },
            took: Some(started.elapsed()),
        });
        result
    }
}
