//! Writes the tasks that must run as GitHub matrices or a GitLab pipeline.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::build::cache::Backlog;
use crate::model::{Result, template, wording};
use crate::plan::Task;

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

impl CiService {
    pub fn describe(self, plan: &str, tasks: &[Task], backlog: &Backlog) -> Result<String> {
        match self {
            Self::Github { waves: most } => Ok(github(plan, tasks, &waves(backlog, most))),
            Self::Gitlab => gitlab(plan, tasks, backlog),
        }
    }
}

fn github(plan: &str, tasks: &[Task], waves: &[Vec<usize>]) -> String {
    let job = |indexes: &[usize]| {
        let first = &tasks[indexes[0]];
        let ids = wording::list(indexes.iter().map(|&index| &tasks[index].id), ",");
        serde_json::json!({ "tasks": ids, "recipe": first.recipe, "root": first.root.name })
    };
    let matrix = |wave: &Vec<usize>| serde_json::json!({ "include": wave.chunks(wave.len().div_ceil(MOST_JOBS)).map(job).collect::<Vec<_>>() });
    format!("{}\n", serde_json::json!({ "plan": plan, "waves": waves.iter().map(matrix).collect::<Vec<_>>() }))
}

fn gitlab(plan: &str, tasks: &[Task], backlog: &Backlog) -> Result<String> {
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
    template::render("ci/gitlab.yml", &serde_json::json!({ "plan": plan, "waves": waves }))
}
