//! Staged trees become each package's file list and derived dependencies, and are audited.

mod alternatives;
mod audit;
mod environment;
pub mod libraries;
mod loader;
mod package;
mod portable;
mod rules;
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use audit::audit;

use crate::build::{StagedTree, SystemLibraries};
use crate::model::{Elf, Entry, Error, FileList, Format, PackageName, Part, Progress, Result, Target, path, wording};
use crate::plan::{Plan, Task};
use crate::workspace::Resolved;

/// A staged tree, as its recipe wants it packed.
pub struct Tree<'a> {
    task: &'a Task,
    stage: &'a StagedTree,
    recipe: &'a Resolved,
    /// Without excluded files, and with the modes that they will have.
    files: Arc<FileList>,
    pub locations: loader::Locations,
}

impl Tree<'_> {
    fn elves(&self) -> impl Iterator<Item = (&Entry, &Elf)> {
        self.files.iter().filter_map(|entry| Some((entry, entry.elf()?)))
    }
}

/// The files of one package, and what they need and offer.
#[derive(Default)]
pub struct Payload {
    pub files: Arc<FileList>,
    /// Paths whose files lie under `targets/<gfx>/`, and which become links to the chosen target's.
    pub alternatives: BTreeSet<String>,
    pub config: BTreeSet<String>,
    /// Our packages that hold libraries which its files load.
    pub exact_depends: BTreeSet<PackageName>,
    /// Libraries from elsewhere, by soname.
    pub outside: BTreeMap<String, libraries::Need>,
}

/// All that was built in one root, split into packages.
pub struct Split<'a> {
    trees: Vec<Tree<'a>>,
    pub payloads: BTreeMap<PackageName, Payload>,
    /// What the root knows of the libraries that are not ours.
    system: SystemLibraries,
}

/// One package's entries while they are being gathered.
#[derive(Default)]
struct Gathered {
    entries: Vec<Entry>,
    alternatives: BTreeSet<String>,
    exact_depends: BTreeSet<PackageName>,
    pub outside: BTreeMap<String, libraries::Need>,
}

impl<'a> Split<'a> {
    pub fn new(
        plan: &'a Plan<'_>,
        built: &[(&'a Task, &'a StagedTree)],
        ask_root: impl FnOnce(&BTreeSet<String>) -> Result<SystemLibraries>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut trees = Vec::new();
        for &(task, stage) in built {
            let recipe = plan.recipe(&task.recipe, task.target);
            let files = rules::as_packed(&stage.files, recipe)?;
            trees.push(Tree { task, stage, recipe, files, locations: loader::Locations::new() });
        }
        let mut gathered = BTreeMap::new();
        for recipe in trees.iter().map(|tree| &tree.task.recipe).collect::<BTreeSet<_>>() {
            let of_recipe: Vec<&Tree<'_>> = trees.iter().filter(|tree| tree.task.recipe == *recipe).collect();
            let has_dev = plan
                .all_columns()
                .any(|column| column.packages.iter().any(|p| p.name == PackageName::new(recipe, Part::Dev)));
            for (part, files) in rules::split_recipe(&of_recipe, has_dev, progress)? {
                gathered.insert(PackageName::new(recipe, part), files);
            }
        }
        let system = libraries::locate(plan, &mut trees, ask_root)?;
        libraries::derive(&trees, &mut gathered);
        for (name, package) in &mut gathered {
            let mut planned = plan
                .all_columns()
                .filter_map(|column| Some((column, column.packages.iter().find(|p| p.name == *name)?)));
            package.entries.extend(
                planned.next().map_or(Ok(None), |(column, planned)| environment::modulefile(plan, column, planned))?,
            );
        }

        // rpm refuses two packages that give one folder different modes.
        let odd_folders: BTreeMap<&str, &Entry> = trees
            .iter()
            .flat_map(|tree| tree.files.iter())
            .filter(|e| e.is_folder() && e.mode != 0o755)
            .map(|e| (e.path.as_str(), e))
            .collect();
        let mut payloads = BTreeMap::new();
        for (name, Gathered { entries, alternatives, exact_depends, outside }) in gathered {
            let own_paths =
                entries.iter().flat_map(|entry| path::folders_above(&entry.path).chain([entry.path.as_str()]));
            let odd: Vec<Entry> =
                own_paths.filter_map(|path| odd_folders.get(path)).map(|&folder| folder.clone()).collect();
            let files = FileList::new(odd.into_iter().chain(entries))?;
            let config = config_files(&trees, &name, &files);
            payloads.insert(name, Payload { files: files.into(), alternatives, config, exact_depends, outside });
        }
        let split = Self { trees, payloads, system };
        split.check_owners(plan)?;
        Ok(split)
    }

    /// The libraries that must come from the distro, beyond the C and C++ runtimes.
    pub fn outside_libraries(&self) -> BTreeSet<String> {
        let sonames = self.payloads.values().flat_map(|payload| payload.outside.keys());
        sonames.filter(|soname| libraries::runtime_deb(soname).is_none()).cloned().collect()
    }

    /// Two packages that own one path cannot be installed together.
    fn check_owners(&self, plan: &Plan<'_>) -> Result<()> {
        let mut owners = BTreeMap::<&str, (&PackageName, Claim)>::new();
        #[derive(Clone, Copy, PartialEq)]
        enum Claim {
            Folder,
            File,
            Alternative,
        }
        for (name, payload) in &self.payloads {
            let files = payload
                .files
                .iter()
                .map(|entry| (entry.path.as_str(), if entry.is_folder() { Claim::Folder } else { Claim::File }));
            for (path, claim) in
                files.chain(payload.alternatives.iter().map(|path| (path.as_str(), Claim::Alternative)))
            {
                let Some((first, first_claim)) = owners.insert(path, (name, claim)) else { continue };
                if !(claim == first_claim
                    && (claim == Claim::Folder || claim == Claim::Alternative && first.recipe == name.recipe))
                {
                    let both = wording::list([first, name].map(|name| plan.spell(name, Format::Deb)), " and ");
                    return Err(Error::job(format!("{both} both own `{path}`"))
                        .at(&self.tree_of(name).recipe.span)
                        .help("keep it in one recipe; `exclude` under [package] drops it from the other"));
                }
            }
        }
        Ok(())
    }

    pub fn tree_of(&self, name: &PackageName) -> &Tree<'a> {
        tree_of(&self.trees, name)
    }
}

/// The tree that a package's files were taken from.
fn tree_of<'t, 'a>(trees: &'t [Tree<'a>], name: &PackageName) -> &'t Tree<'a> {
    let fits = |tree: &&Tree<'_>| {
        tree.task.recipe == name.recipe && name.part.target().is_none_or(|target| tree.task.target == Some(target))
    };
    trees.iter().find(fits).expect("every payload comes from a tree")
}

fn config_files(trees: &[Tree<'_>], name: &PackageName, files: &FileList) -> BTreeSet<String> {
    let (patterns, own_folder) =
        (&tree_of(trees, name).recipe.config, name.part.target().map(|target| alternatives::folder(target) + "/"));
    let is_config = |entry: &&Entry| {
        let usual_path = own_folder.as_ref().and_then(|folder| entry.path.strip_prefix(folder)).unwrap_or(&entry.path);
        entry.content().is_some() && patterns.matches(usual_path)
    };
    files.iter().filter(is_config).map(|entry| entry.path.clone()).collect()
}

/// Whether a file holds GPU code, and all of it is for this target.
fn is_only_for(entry: &Entry, target: Target) -> bool {
    entry.gpu_code().next().is_some() && entry.gpu_code().all(|code| code.runs_on(target))
}
