//! The plan as a whole: its version, its cells, its packages and its tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::column::Column;
use super::images::{ImagePlanner, PlannedImage};
use super::planned_test::{self, PlannedTest};
use super::relations::Parts;
use super::request::Request;
use super::tasks::Task;
use super::{graph, packages, recipes, tasks};
use crate::model::{Channel, DevSuffix, Distro, Error, PackageName, Result, Target, Version, wording};
use crate::workspace::{Matrix, ResolvedRecipe, Root, Workspace};

pub struct Plan<'a> {
    pub matrix: &'a Matrix,
    pub channel: Channel,
    /// With `--release next`, the release is settled only when the repository is locked.
    pub version: Version,
    pub prefix: String,
    source_date: Option<u32>,
    /// The recipes that the request names. With none, all are planned.
    pub named: BTreeSet<String>,
    /// The recipes that the named ones do not need. They have no packages and no tasks here.
    pub left_out: BTreeSet<String>,
    pub columns: Vec<Column>,
    /// The packages for tarballs and wheels, if those are made and a selected distro builds in their root.
    pub portable: Option<Column>,
    /// `portable` as it would be with every target selected.
    pub whole_portable: Option<Column>,
    /// Those whose distro and recipes are selected.
    pub images: Vec<PlannedImage<'a>>,
    /// In dependency order.
    pub tasks: Vec<Task>,
    /// The file of every recipe, selected or not.
    pub recipe_files: Vec<PathBuf>,
    /// The packages of each recipe of the workspace, selected or not.
    pub parts: BTreeMap<String, Parts>,
    /// Sorted by id.
    pub tests: Vec<PlannedTest>,
    recipes: BTreeMap<(String, Option<Target>), Arc<ResolvedRecipe>>,
}

impl<'a> Plan<'a> {
    pub fn new(workspace: &'a Workspace, request: &Request) -> Result<Self> {
        let matrix = &workspace.matrix;
        let version = request.version(matrix)?;
        let variables = request.variables(workspace, version)?;
        let prefix = matrix.prefix(&variables)?;
        let graph = graph::Graph::new(workspace, variables.with("prefix", &prefix))?;
        let named = recipes::named(workspace, &request.only)?;
        let left_out = recipes::left_out(&graph, &named);
        let column = |distro: &Distro, targets: BTreeSet<Target>, all_targets: BTreeSet<Target>| -> Result<Column> {
            let mut packages = packages::plan(&graph, &targets, &all_targets, &version.product.series())?;
            packages.retain(|planned| !left_out.contains(&planned.name.recipe));
            Ok(Column { distro: distro.clone(), packages, targets, all_targets })
        };

        let cells = request.cells(matrix)?;
        let formats = &matrix.output.formats;
        let portable_distro = &matrix.output.portable;
        let in_portable_root = cells.iter().filter(|(distro, _)| distro.root == portable_distro.root);
        let portable_targets: BTreeSet<Target> = in_portable_root.flat_map(|(_, targets)| targets).copied().collect();
        let wants_portable = formats.iter().any(|format| format.is_portable()) && !portable_targets.is_empty();
        let portable = wants_portable
            .then(|| {
                let sharing = matrix.distros.iter().filter(|distro| distro.root == portable_distro.root);
                column(
                    portable_distro,
                    portable_targets,
                    sharing.flat_map(|distro| matrix.targets_of(distro)).collect(),
                )
            })
            .transpose()?;
        let whole =
            |selected: &Column| column(&selected.distro, selected.all_targets.clone(), selected.all_targets.clone());
        let whole_portable = portable.as_ref().map(whole).transpose()?;
        let planner = ImagePlanner { graph: &graph, cells: &cells, left_out: &left_out, column: &column };
        let images = matrix.images.values().filter_map(|wanted| planner.plan(wanted).transpose());
        let images = images.collect::<Result<Vec<_>>>()?;
        let native = cells.into_iter().filter(|(distro, _)| formats.contains(&distro.manager.format()));
        let columns = native
            .map(|(distro, targets)| column(distro, targets, matrix.targets_of(distro)))
            .collect::<Result<Vec<_>>>()?;
        if columns.is_empty() && portable.is_none() && images.is_empty() {
            let error = Error::input("the selected distros take none of the formats under [output]");
            return Err(error.help(match matrix.images.is_empty() {
                true => "select other distros, or add their format to `formats`",
                false => "select an image's distro and all its recipes, or add the distros' format to `formats`",
            }));
        }
        let all_columns = || columns.iter().chain(&portable).chain(images.iter().map(|image| &image.column));
        let planned = || all_columns().flat_map(|column| &column.packages);
        if let Some(name) = named.iter().find(|name| planned().all(|planned| planned.name.recipe != **name)) {
            return Err(Error::input(format!("`{name}` is built for none of the selected targets"))
                .at(&workspace.recipes[name].span())
                .help(format!("its `skip-targets` are {}", wording::list(&graph.nodes[name.as_str()].skipped, ", "))));
        }
        let tasks = tasks::plan(&graph, all_columns())?;
        let tests = planned_test::plan(&graph, all_columns());
        Ok(Self {
            matrix,
            channel: request.channel,
            version,
            prefix,
            source_date: request.source_date,
            named,
            left_out,
            columns,
            portable,
            whole_portable,
            images,
            tasks,
            recipe_files: workspace.recipes.values().map(|recipe| recipe.path.clone()).collect(),
            parts: Parts::of_each_recipe(&graph),
            tests,
            recipes: graph.resolved,
        })
    }

    /// Whether it lacks some of the workspace's recipes.
    pub fn is_partial(&self) -> bool {
        !self.left_out.is_empty()
    }

    /// Whether the request names a task's recipe. A metapackage, or no name at all, stands for every task.
    pub fn is_named(&self, index: usize) -> bool {
        let stands_for_it = |name: &String| *name == self.tasks[index].recipe || self.any_recipe(name).build.is_none();
        self.named.is_empty() || self.named.iter().any(stands_for_it)
    }

    /// The indices of these tasks and of those that they need.
    pub fn with_needs(&self, indices: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        indices.flat_map(|index| self.tasks[index].needs.iter().copied().chain([index])).collect()
    }

    /// Keeps only the named tasks and those that they need. Returns the new indices of the named ones.
    pub fn keep_tasks(&mut self, ids: &[String]) -> Result<BTreeSet<usize>> {
        let named = tasks::named(&self.tasks, ids)?;
        let kept = self.with_needs(named.iter().copied());
        let moved = |old: &BTreeSet<usize>| old.iter().map(|&index| kept.range(..index).count()).collect();
        let task = |&index: &usize| Task { needs: moved(&self.tasks[index].needs), ..self.tasks[index].clone() };
        self.tasks = kept.iter().map(task).collect();
        Ok(moved(&named))
    }

    /// For a worker: keeps only the named tasks and tests, and the tasks that those take files from. Returns the new
    /// indices of the tasks that must have a result.
    pub fn keep_tasks_and_tests(&mut self, ids: &[String]) -> Result<BTreeSet<usize>> {
        let (of_tests, mut required): (Vec<String>, Vec<String>) = ids.iter().cloned().partition(|id| id.contains('+'));
        self.tests = planned_test::named(&self.tests, &of_tests)?;
        let id_of = |task: &Task| task.id.clone();
        required.extend(self.tests.iter().flat_map(|test| test.tasks_to_build(&self.tasks)).map(id_of));
        let others = self.tests.iter().flat_map(|test| test.tasks_to_split(&self.tasks)).map(id_of);
        self.keep_tasks(&others.chain(required.clone()).collect::<Vec<_>>())?;
        tasks::named(&self.tasks, &required)
    }

    /// Keeps only the tests of these recipes, or all if none is named. Refuses to be left with nothing to run.
    pub fn keep_tests_of(&mut self, recipes: &BTreeSet<String>) -> Result<()> {
        self.tests.retain(|test| recipes.is_empty() || recipes.contains(&test.recipe));
        let error = match recipes.iter().find(|name| self.tests.iter().all(|test| test.recipe != **name)) {
            Some(name) => Error::input(format!("the recipe `{name}` has no test")).at(&self.any_recipe(name).span),
            None if self.tests.is_empty() => Error::input("no recipe has a test"),
            None => return Ok(()),
        };
        Err(error.help("add a [test] table with run = \"…\""))
    }

    pub fn recipe(&self, name: &str, target: Option<Target>) -> &ResolvedRecipe {
        &self.recipes[&(name.to_owned(), target)]
    }

    /// The recipe as resolved for any one target, for fields that do not depend on the target.
    pub fn any_recipe(&self, name: &str) -> &ResolvedRecipe {
        self.recipes
            .range((name.to_owned(), None)..)
            .next()
            .map(|(_, recipe)| recipe)
            .expect("a planned recipe is resolved")
    }

    pub fn package_name(&self, name: &PackageName, dev: DevSuffix) -> String {
        self.matrix.package_names.spell(name, &self.matrix.name, &self.version.product.series(), dev)
    }

    /// The names of all recipes' packages, selected or not.
    pub fn every_name(&self, dev: DevSuffix) -> BTreeSet<String> {
        let all =
            self.parts.iter().flat_map(|(recipe, parts)| parts.0.iter().map(|part| PackageName::new(recipe, *part)));
        all.map(|name| self.package_name(&name, dev)).collect()
    }

    pub fn file_time(&self) -> u32 {
        self.file_time_of(self.version)
    }

    pub fn file_time_of(&self, version: Version) -> u32 {
        self.source_date.unwrap_or_else(|| version.file_time())
    }

    pub fn all_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(&self.portable).chain(self.images.iter().map(|image| &image.column))
    }

    /// The roots that the images start from.
    pub fn bases(&self) -> impl Iterator<Item = &'a Root> {
        self.images.iter().filter_map(|image| image.base)
    }

    pub fn targets(&self) -> BTreeSet<Target> {
        self.all_columns().flat_map(|column| &column.targets).copied().collect()
    }
}
