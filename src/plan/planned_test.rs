//! The tests of the planned packages: each of a recipe's tests, for each target and root.

use std::collections::{BTreeMap, BTreeSet};

use super::column::Column;
use super::graph::Graph;
use super::packages::for_test;
use super::tasks::Task;
use crate::model::{Error, PackageName, Part, Result, Step, Subject, Target, wording};
use crate::workspace::{Root, Slurm, Test};

#[derive(Clone, Debug)]
pub struct PlannedTest {
    /// The id that the recipe's task has, then the test's name: `krylov-gfx942@host+test`. Its log has this name.
    pub id: String,
    pub recipe: String,
    pub target: Option<Target>,
    pub root: Root,
    /// A selected distro that builds in the root.
    pub distro: String,
    pub test: Test,
    pub slurm: Slurm,
    /// The package under test, the test's own `depends`, and all that those are declared to depend on.
    pub packages: BTreeSet<PackageName>,
}

pub fn plan<'a>(graph: &Graph<'_>, columns: impl Iterator<Item = &'a Column>) -> Vec<PlannedTest> {
    let mut tests = BTreeMap::new();
    for column in columns {
        let root = &graph.matrix.roots[&column.distro.root];
        for tested in
            column.packages.iter().filter(|planned| matches!(planned.name.part, Part::Whole | Part::Target(_)))
        {
            let (recipe, target) = (&tested.name.recipe, tested.name.part.target());
            let resolved = &graph.resolved[&(recipe.clone(), target)];
            for test in &resolved.tests {
                let gfx = target.map(|target| format!("-{target}")).unwrap_or_default();
                let id = format!("{recipe}{gfx}@{}+{}", root.name, test.name);
                tests.entry(id.clone()).or_insert_with(|| {
                    let named: BTreeSet<_> = for_test(graph, test, target).chain([tested.name.clone()]).collect();
                    let named = column.packages.iter().filter(|planned| named.contains(&planned.name));
                    let all = named.flat_map(|planned| column.closure(planned));
                    PlannedTest {
                        id,
                        recipe: recipe.clone(),
                        target,
                        root: root.clone(),
                        distro: column.distro.id.clone(),
                        test: test.clone(),
                        slurm: resolved.slurm.clone(),
                        packages: all.map(|planned| planned.name.clone()).collect(),
                    }
                });
            }
        }
    }
    tests.into_values().collect()
}

/// The tests that these ids name, in the plan's order.
pub fn named(tests: &[PlannedTest], ids: &[String]) -> Result<Vec<PlannedTest>> {
    let index_of = |id: &String| {
        tests.iter().position(|test| test.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
            Error::input(format!("the plan has no test `{id}`"))
                .help(wording::suggest(id, tests.iter().map(|test| &test.id)))
        })
    };
    let indices = ids.iter().map(index_of).collect::<Result<BTreeSet<usize>>>()?;
    Ok(indices.into_iter().map(|index| tests[index].clone()).collect())
}

impl PlannedTest {
    /// Its work folder's name, before the count: `krylov-gfx942.host.test`.
    pub fn folder_stem(&self) -> String {
        self.id.replace(['@', '+'], ".")
    }

    pub fn subject(&self, step: Step) -> Subject {
        Subject {
            step,
            recipe: self.recipe.clone(),
            target: self.target.map(Target::name),
            root: self.root.name.clone(),
        }
    }

    pub fn tested_package(&self) -> PackageName {
        PackageName::new(&self.recipe, self.target.map_or(Part::Whole, Part::Target))
    }

    /// One task of each recipe in the test's root: that of its target, else the first. Together they settle which
    /// packages its files load libraries from.
    pub fn tasks_to_split<'a>(&self, tasks: &'a [Task]) -> Vec<&'a Task> {
        let mut by_recipe = BTreeMap::new();
        for task in tasks.iter().filter(|task| task.root.name == self.root.name) {
            let chosen = by_recipe.entry(&task.recipe).or_insert(task);
            if task.target == self.target {
                *chosen = task;
            }
        }
        by_recipe.into_values().collect()
    }

    /// Those of them that make the packages which it is declared to need.
    pub fn tasks_to_build<'a>(&self, tasks: &'a [Task]) -> Vec<&'a Task> {
        let is_needed = |task: &&Task| self.packages.iter().any(|name| name.recipe == task.recipe);
        self.tasks_to_split(tasks).into_iter().filter(is_needed).collect()
    }
}

/// The tests that one CI job runs, by their root and target.
pub fn by_cell(tests: &[PlannedTest]) -> BTreeMap<(&str, Option<Target>), Vec<&PlannedTest>> {
    let mut cells = BTreeMap::<_, Vec<_>>::new();
    tests.iter().for_each(|test| cells.entry((test.root.name.as_str(), test.target)).or_default().push(test));
    cells
}
