//! The builds that the planned packages need: one for each recipe, target and root.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::column::Column;
use super::graph::Graph;
use crate::model::{Error, Result, Step, Subject, Target, wording};
use crate::workspace::{Build, Root, Slurm};

#[derive(Clone, Debug)]
pub struct Task {
    /// Such as `krylov-gfx942@host`.
    pub id: String,
    pub recipe: String,
    pub recipe_path: PathBuf,
    pub target: Option<Target>,
    pub root: Root,
    pub build: Build,
    pub slurm: Slurm,
    /// The indices of the tasks that it needs, directly or indirectly.
    pub needs: BTreeSet<usize>,
}

impl Task {
    pub fn subject(&self, step: Step) -> Subject {
        Subject {
            step,
            recipe: self.recipe.clone(),
            target: self.target.map(Target::name),
            root: self.root.name.clone(),
        }
    }
}

struct Planner<'a> {
    graph: &'a Graph<'a>,
    tasks: Vec<Task>,
    by_id: BTreeMap<String, usize>,
}

pub fn plan<'a>(graph: &'a Graph<'a>, columns: impl Iterator<Item = &'a Column>) -> Result<Vec<Task>> {
    let mut planner = Planner { graph, tasks: Vec::new(), by_id: BTreeMap::new() };
    for column in columns {
        let recipes: BTreeSet<&str> =
            column.packages.iter().filter(|p| !p.is_meta).map(|p| p.name.recipe.as_str()).collect();
        for recipe in recipes {
            let mut targets: Vec<_> =
                graph.targets_of(recipe).filter(|target| column.targets.contains(target)).collect();
            if targets.is_empty() {
                // Only its host or dev package is wanted, which any target's build gives.
                targets.extend(graph.targets_of(recipe).next());
            }
            for target in targets {
                planner.add(recipe, Some(target), &graph.matrix.roots[&column.distro.root])?;
            }
        }
    }
    Ok(planner.tasks)
}

pub fn named(tasks: &[Task], ids: &[String]) -> Result<BTreeSet<usize>> {
    let index_of = |id: &String| {
        tasks.iter().position(|task| task.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
            Error::input(format!("the plan has no task `{id}`"))
                .help(wording::suggest(id, tasks.iter().map(|task| &task.id)))
        })
    };
    ids.iter().map(index_of).collect()
}

impl Planner<'_> {
    fn add(&mut self, recipe: &str, target: Option<Target>, root: &Root) -> Result<usize> {
        let node = &self.graph.nodes[recipe];
        let target = target.filter(|_| node.per_target);
        let id = format!("{recipe}{}@{}", target.map(|target| format!("-{target}")).unwrap_or_default(), root.name);
        if let Some(&index) = self.by_id.get(&id) {
            return Ok(index);
        }
        let mut needs = BTreeSet::new();
        for need in &node.needs {
            let index = self.add(&need.recipe, target, root)?;
            needs.extend(self.tasks[index].needs.iter().copied().chain([index]));
        }
        let resolved = &self.graph.resolved[&(recipe.to_owned(), target)];
        let build = resolved.build.clone().ok_or_else(|| Error::job(format!("`{recipe}` builds nothing")))?;
        self.by_id.insert(id.clone(), self.tasks.len());
        self.tasks.push(Task {
            id,
            recipe: recipe.into(),
            recipe_path: node.recipe.path.clone(),
            target,
            root: root.clone(),
            build,
            slurm: resolved.slurm.clone(),
            needs,
        });
        Ok(self.tasks.len() - 1)
    }
}
