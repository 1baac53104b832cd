//! A staged tree, as its recipe wants it packed.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::build::StagedTree;
use crate::model::{Elf, Entry, FileList, PackageName, Target};
use crate::plan::Task;
use crate::workspace::ResolvedRecipe;

pub struct Tree<'a> {
    pub task: &'a Task,
    pub staged: &'a StagedTree,
    pub recipe: &'a ResolvedRecipe,
    /// The staged files without the excluded ones, and with their final modes.
    pub files: Arc<FileList>,
}

impl Tree<'_> {
    /// Whether the recipe has a dev package, planned or not.
    pub fn has_dev(&self) -> bool {
        self.task.target.is_some() || self.recipe.asks_for_dev
    }

    pub fn elf_files(&self) -> impl Iterator<Item = (&Entry, &Elf)> {
        self.files.iter().filter_map(|entry| Some((entry, entry.elf()?)))
    }
}

/// The tree that a package's files were taken from.
pub fn tree_of<'t, 'a>(trees: &'t [Tree<'a>], name: &PackageName) -> &'t Tree<'a> {
    let fits = |tree: &&Tree<'_>| {
        tree.task.recipe == name.recipe && name.part.target().is_none_or(|target| tree.task.target == Some(target))
    };
    trees.iter().find(fits).expect("every payload comes from a tree")
}

/// Whether a file holds GPU code, and all of it is for this target.
pub fn is_only_for(entry: &Entry, target: Target) -> bool {
    entry.gpu_code().next().is_some() && entry.gpu_code().all(|code| code.runs_on(target))
}

/// The entries that the rules assign to one package.
#[derive(Default)]
pub struct Assigned {
    pub entries: Vec<Entry>,
    /// Paths whose files lie under `targets/<gfx>/`, and which become links to the chosen target's.
    pub alternatives: BTreeSet<String>,
}

/// A file that makes its package depend on another of ours.
#[derive(Clone)]
pub struct Cause {
    pub needed: PackageName,
    /// Its path in the package.
    pub file: String,
    /// What it does, such as "loads libz.so.1".
    pub how: String,
}
