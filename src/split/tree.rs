//! A staged tree, as its recipe wants it packed.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use crate::build::StagedTree;
use crate::model::{Elf, Entry, FileList, PackageName, Target, path};
use crate::plan::Task;
use crate::workspace::ResolvedRecipe;

pub struct Tree<'a> {
    pub task: &'a Task,
    pub staged: &'a StagedTree,
    pub recipe: &'a ResolvedRecipe,
    /// The staged files without the excluded ones, and with their final modes.
    pub files: Arc<FileList>,
    /// For `users_of`: positions in `files`.
    users: OnceLock<HashMap<String, Vec<usize>>>,
}

impl<'a> Tree<'a> {
    pub fn new(task: &'a Task, staged: &'a StagedTree, recipe: &'a ResolvedRecipe, files: Arc<FileList>) -> Self {
        Self { task, staged, recipe, files, users: OnceLock::new() }
    }

    /// The links that lead to a file of this name, and the ELF files that load one.
    pub fn users_of(&self, name: &str) -> impl Iterator<Item = &Entry> {
        let users = self.users.get_or_init(|| {
            let mut users = HashMap::<String, Vec<usize>>::new();
            for (position, entry) in self.files.iter().enumerate() {
                let loaded = entry.elf().into_iter().flat_map(|elf| &elf.needed).map(String::as_str);
                for used in loaded.chain(entry.link_target().map(path::name)) {
                    users.entry(used.into()).or_default().push(position);
                }
            }
            users
        });
        users.get(name).into_iter().flatten().map(|&position| &self.files[position])
    }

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
