//! Writes the tasks that must run, and the tests, as GitHub matrices or a GitLab pipeline.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::build::cache::{Backlog, SavedPlan};
use crate::model::{Result, Target, template, wording};
use crate::plan::{PlannedTest, Task, by_cell};

/// GitHub's limit for one matrix.
const MOST_JOBS: usize = 256;

#[derive(Clone, Copy)]
pub enum CiService {
    /// A workflow has a fixed number of matrix jobs, which run one after another.
    Github {
        waves: usize,
    },
    Gitlab,
}

/// The backlog in groups, each of which needs only those before it.
fn waves(backlog: &Backlog, most: usize) -> Vec<Vec<usize>> {
    let (mut depths, mut waves) = (BTreeMap::<usize, usize>::new(), Vec::<Vec<usize>>::new());
    for (&index, needs) in backlog {
        let depth = needs.iter().map(|need| depths[need] + 1).max().unwrap_or(0).min(most - 1);
        depths.insert(index, depth);
        waves.resize(waves.len().max(depth + 1), Vec::new());
        waves[depth].push(index);
    }
    // If the last wave holds both a task and its need, the task's worker builds the need too.
    if let Some(last) = waves.last_mut() {
        let needed: BTreeSet<usize> = last.iter().flat_map(|index| &backlog[index]).copied().collect();
        last.retain(|index| !needed.contains(index));
    }
    waves
}

/// Runs the tests of one target in one root, which read the same builds. GitHub's matrix has these field names.
#[derive(Serialize)]
struct TestJob<'a> {
    /// The tests' ids, with commas.
    tasks: String,
    root: &'a str,
    /// Empty for recipes that are not per target.
    target: &'a str,
    /// Whether one of the tests needs a GPU.
    gpu: bool,
}

fn test_jobs<'a>(tests: &'a [PlannedTest]) -> Vec<TestJob<'a>> {
    let job = |((root, target), tests): ((&'a str, Option<Target>), Vec<&PlannedTest>)| TestJob {
        tasks: wording::list(tests.iter().map(|test| &test.id), ","),
        root,
        target: target.map_or("", Target::name),
        gpu: tests.iter().any(|test| test.test.needs_gpu),
    };
    by_cell(tests).into_iter().map(job).collect()
}

impl CiService {
    pub fn describe(self, plan: &str, tasks: &[Task], backlog: &Backlog, tests: &[PlannedTest]) -> Result<String> {
        match self {
            Self::Github { waves: most } => Ok(github(plan, tasks, &waves(backlog, most), &test_jobs(tests))),
            Self::Gitlab => gitlab(plan, tasks, backlog, &test_jobs(tests)),
        }
    }
}

fn github(plan: &str, tasks: &[Task], waves: &[Vec<usize>], tests: &[TestJob<'_>]) -> String {
    let job = |indexes: &[usize]| {
        let first = &tasks[indexes[0]];
        let ids = wording::list(indexes.iter().map(|&index| &tasks[index].id), ",");
        serde_json::json!({ "tasks": ids, "recipe": first.recipe, "root": first.root.name })
    };
    let matrix = |wave: &Vec<usize>| serde_json::json!({ "include": wave.chunks(wave.len().div_ceil(MOST_JOBS)).map(job).collect::<Vec<_>>() });
    let mut work = serde_json::json!({ "plan": plan, "waves": waves.iter().map(matrix).collect::<Vec<_>>() });
    if !tests.is_empty() {
        work["tests"] = serde_json::json!({ "include": tests });
    }
    format!("{work}\n")
}

fn gitlab(plan: &str, tasks: &[Task], backlog: &Backlog, tests: &[TestJob<'_>]) -> Result<String> {
    #[derive(Serialize)]
    struct GitlabJob<'a> {
        id: &'a str,
        needs: Vec<&'a str>,
    }
    let job = |index: usize| GitlabJob {
        id: &tasks[index].id,
        needs: backlog[&index].iter().map(|&need| &*tasks[need].id).collect(),
    };
    let waves: Vec<Vec<GitlabJob<'_>>> =
        waves(backlog, usize::MAX).into_iter().map(|wave| wave.into_iter().map(job).collect()).collect();
    template::render(
        "ci/gitlab.yml",
        &serde_json::json!({ "plan": plan, "is_file": SavedPlan::is_file(plan), "waves": waves, "tests": tests }),
    )
}
