//! The one recipe that a command names, and its tasks in the selected cells.

use super::commands::Commands;
use crate::build::Unpinned;
use crate::model::{Error, Result, wording};
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_for_images;
use crate::plan::{BuildRequest, Plan, recipe_named};
use crate::workspace::Workspace;

pub struct SelectedRecipe {
    pub name: String,
    pub workspace: Workspace,
    /// The request for this recipe and what it needs.
    pub build: BuildRequest,
}

impl SelectedRecipe {
    pub fn new(context: &GlobalContext<'_>, build: &BuildRequest, typed: &str, unpinned: Unpinned) -> Result<Self> {
        let name = recipe_named(&context.workspace(build)?, typed)?;
        let build = build.only([name.clone()]);
        Ok(Self { name, workspace: pinned_for_images(context, &build, unpinned, &|_| false)?, build })
    }

    pub fn plan(&self) -> Result<Plan<'_>> {
        Plan::new(&self.workspace, &self.build.request)
    }

    /// The indices of its own tasks.
    pub fn tasks(&self, plan: &Plan<'_>) -> Vec<usize> {
        (0..plan.tasks.len()).filter(|&index| plan.tasks[index].recipe == self.name).collect()
    }

    pub fn commands<'a>(&'a self, context: &'a GlobalContext<'a>) -> Commands<'a> {
        Commands { context, matrix: &self.workspace.matrix, build: &self.build }
    }

    /// For a metapackage, or a recipe whose source is packed as it is.
    pub fn runs_nothing(&self, context: &GlobalContext<'_>, lacks: &str) -> Error {
        let recipe = &self.workspace.recipes[&self.name];
        let kind = if recipe.is_meta() { "a metapackage" } else { "prebuilt" };
        let others =
            ["files", "why"].map(|command| self.commands(context).for_selection(&format!("{command} {}", self.name)));
        Error::input(format!("`{}` is {kind}, so it has no {lacks}", self.name))
            .at(&recipe.span())
            .help(format!("to see its packages, run {}", wording::quoted_list(others.iter().map(String::as_str))))
    }
}
