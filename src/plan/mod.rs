//! Pure: a workspace and a selection become build tasks, packages and their declared dependencies.

mod graph;
mod packages;
mod report;
mod request;
mod selector;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use packages::Planned;
pub use report::{Overview, PackageReport};
pub use request::{BuildRequest, Release, Request};
pub use selector::{TargetWord, Targets, Words, support_hint};
pub use tasks::Task;

use crate::model::{Channel, Distro, Error, Format, PackageName, Result, Target, Version};
use crate::workspace::{Matrix, Resolved, Workspace};

pub struct Plan<'a> {
    pub matrix: &'a Matrix,
    pub channel: Channel,
    /// With `--release next`, the release is settled only when the repository is locked.
    pub version: Version,
    pub prefix: String,
    source_date: Option<u32>,
    pub columns: Vec<Column>,
    /// What goes into tarballs and wheels, if the selection builds in their root.
    pub portable: Option<Column>,
    /// That column as it would be with every target selected.
    pub whole_portable: Option<Column>,
    /// Each comes after those that it needs.
    pub tasks: Vec<Task>,
    /// Those whose source is a path, whatever is selected.
    pub local_tasks: Vec<Task>,
    recipes: BTreeMap<(String, Option<Target>), Arc<Resolved>>,
}

/// The selected cells of one distro.
pub struct Column {
    pub distro: Distro,
    pub targets: BTreeSet<Target>,
    /// Every target that the matrix has for this distro, selected or not.
    pub all_targets: BTreeSet<Target>,
    pub packages: Vec<Planned>,
}

impl Column {
    /// A package and all of this column's that it is declared to depend on.
    pub fn closure<'a>(&'a self, start: &'a Planned) -> Vec<&'a Planned> {
        let (mut found, mut next) = (vec![start], 0);
        while let Some(&user) = found.get(next) {
            let is_new = |other: &&Planned| {
                user.depends.contains(&other.name) && found.iter().all(|known| known.name != other.name)
            };
            found.extend(self.packages.iter().filter(is_new).collect::<Vec<_>>());
            next += 1;
        }
        found
    }
}

impl<'a> Plan<'a> {
    pub fn new(workspace: &'a Workspace, request: &Request) -> Result<Self> {
        let matrix = &workspace.matrix;
        let version = request.version(matrix)?;
        let variables = request.variables(workspace, version)?;
        let prefix = matrix.prefix(&variables)?;
        let graph = graph::Graph::new(workspace, variables.with("prefix", &prefix))?;
        let column = |distro: &Distro, targets: BTreeSet<Target>, all_targets: BTreeSet<Target>| -> Result<Column> {
            Ok(Column {
                distro: distro.clone(),
                packages: packages::plan(&graph, &targets, &all_targets)?,
                targets,
                all_targets,
            })
        };

        let cells = request.cells(matrix)?;
        let formats = &matrix.output.formats;
        let portable_distro = &matrix.output.portable;
        let in_portable_root = cells.iter().filter(|(distro, _)| distro.root == portable_distro.root);
        let portable_targets: BTreeSet<Target> = in_portable_root.flat_map(|(_, targets)| targets).copied().collect();
        let wants_portable =
            (formats.contains(&Format::Tarball) || formats.contains(&Format::Wheel)) && !portable_targets.is_empty();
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
        let native = cells.into_iter().filter(|(distro, _)| formats.contains(&distro.manager.format()));
        let columns = native
            .map(|(distro, targets)| column(distro, targets, matrix.targets_of(distro)))
            .collect::<Result<Vec<_>>>()?;
        if columns.is_empty() && portable.is_none() {
            return Err(Error::input("the selected distros take none of the formats under [output]")
                .help("select other distros, or add their format to `formats`"));
        }
        let tasks = tasks::plan(&graph, columns.iter().chain(&portable))?;
        Ok(Self {
            matrix,
            channel: request.channel,
            version,
            prefix,
            source_date: request.source_date,
            columns,
            portable,
            whole_portable,
            tasks,
            local_tasks: tasks::local(&graph)?,
            recipes: graph.resolved,
        })
    }

    /// These tasks and those that they need, by their places.
    pub fn with_needs(&self, places: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        places.flat_map(|index| self.tasks[index].needs.iter().copied().chain([index])).collect()
    }

    /// Drops all tasks but these and those that they need. Returns the places that these then have.
    pub fn keep_tasks(&mut self, ids: &[String]) -> Result<BTreeSet<usize>> {
        let named = tasks::named(&self.tasks, ids)?;
        let kept = self.with_needs(named.iter().copied());
        let moved = |old: &BTreeSet<usize>| old.iter().map(|&index| kept.range(..index).count()).collect();
        let task = |&index: &usize| Task { needs: moved(&self.tasks[index].needs), ..self.tasks[index].clone() };
        self.tasks = kept.iter().map(task).collect();
        Ok(moved(&named))
    }

    pub fn recipe(&self, name: &str, target: Option<Target>) -> &Resolved {
        &self.recipes[&(name.to_owned(), target)]
    }

    /// For what is the same for every target.
    pub fn any_recipe(&self, name: &str) -> &Resolved {
        self.recipes
            .range((name.to_owned(), None)..)
            .next()
            .map(|(_, recipe)| recipe)
            .expect("a planned recipe is resolved")
    }

    pub fn spell(&self, name: &PackageName, format: Format) -> String {
        name.spell(&self.matrix.name, &self.version.product.series(), format)
    }

    pub fn file_time(&self) -> u32 {
        self.source_date.unwrap_or_else(|| self.version.file_time())
    }

    pub fn all_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(&self.portable)
    }

    pub fn targets(&self) -> BTreeSet<Target> {
        self.all_columns().flat_map(|column| &column.targets).copied().collect()
    }
}
