//! All that was built in one root, split into packages.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::libraries::{ExternalLibrary, Libraries, LibraryNeeds};
use super::outside::{SystemFiles, system_files};
use super::python::PythonNeeds;
use super::runtime::runtime_package;
use super::tree::{Assigned, Cause, Tree, tree_of};
use super::{alternatives, dev, environment, rules};
use crate::build::{Outcome, Roots, StagedTree, system_libraries};
use crate::model::{DevSuffix, Entry, Error, FileList, PackageName, Part, Progress, Result, path, wording};
use crate::plan::{Column, Plan, PlannedPackage};
use crate::store::cache::Cache;

/// The files of one package, and what they need.
#[derive(Default)]
pub struct Payload {
    pub files: Arc<FileList>,
    /// Paths whose files lie under `targets/<gfx>/`, and which become links to the chosen target's.
    pub alternatives: BTreeSet<String>,
    pub config: BTreeSet<String>,
    pub system: SystemFiles,
    /// Our packages that hold libraries which its files load, or headers which they include.
    pub exact_depends: BTreeSet<PackageName>,
    /// The files behind `exact_depends`.
    pub causes: Vec<Cause>,
    /// Libraries from elsewhere, by soname.
    pub external: BTreeMap<String, ExternalLibrary>,
    pub python: Option<PythonNeeds>,
}

pub struct Split<'a> {
    pub(super) trees: Vec<Tree<'a>>,
    pub(super) libraries: Libraries,
    pub payloads: BTreeMap<PackageName, Payload>,
}

/// By the root's name.
pub type Splits<'a> = BTreeMap<&'a str, Split<'a>>;

/// A task that has no staged tree is left out.
pub fn split_by_root<'a>(plan: &'a Plan<'_>, outcomes: &'a [Outcome], roots: Roots<'_>) -> Result<Splits<'a>> {
    let mut by_root = BTreeMap::<&str, Vec<Tree<'a>>>::new();
    by_root.extend(plan.all_columns().map(|column| (column.distro.root.as_str(), Vec::new())));
    for (task, staged) in
        plan.tasks.iter().zip(outcomes).filter_map(|(task, outcome)| Some((task, outcome.staged_tree()?)))
    {
        let recipe = plan.recipe(&task.recipe, task.target);
        let files = rules::as_packed(&staged.files, recipe)?;
        by_root.entry(&task.root.name).or_default().push(Tree::new(task, staged, recipe, files));
    }
    let split = |(root, trees): (&'a str, Vec<Tree<'a>>)| {
        let assigned = assign(&trees, roots.progress)?;
        let staged: Vec<&StagedTree> = trees.iter().map(|tree| tree.staged).collect();
        let libraries = Libraries::locate(plan, &trees, |sonames| {
            system_libraries(roots, &plan.matrix.roots[root], sonames, &staged)
        })?;
        let mut payloads = payloads(plan, &trees, libraries.needs(&trees, &assigned), assigned, roots.cache)?;
        add_dev_dependencies(plan, &trees, &mut payloads, roots.cache)?;
        check_owners(plan, &trees, &payloads)?;
        Ok((root, Split { trees, libraries, payloads }))
    };
    by_root.into_iter().map(split).collect()
}

fn planned<'a>(plan: &'a Plan<'_>, name: &PackageName) -> Option<(&'a Column, &'a PlannedPackage)> {
    plan.all_columns().find_map(|column| Some((column, column.package(name)?)))
}

fn assign(trees: &[Tree<'_>], progress: &dyn Progress) -> Result<BTreeMap<PackageName, Assigned>> {
    let mut assigned = BTreeMap::new();
    for recipe in trees.iter().map(|tree| &tree.task.recipe).collect::<BTreeSet<_>>() {
        let of_recipe: Vec<&Tree<'_>> = trees.iter().filter(|tree| tree.task.recipe == *recipe).collect();
        let parts = rules::assign_files(&of_recipe, progress)?;
        assigned.extend(parts.into_iter().map(|(part, files)| (PackageName::new(recipe, part), files)));
    }
    Ok(assigned)
}

fn payloads(
    plan: &Plan<'_>,
    trees: &[Tree<'_>],
    mut needs: BTreeMap<PackageName, LibraryNeeds>,
    assigned: BTreeMap<PackageName, Assigned>,
    cache: &Cache,
) -> Result<BTreeMap<PackageName, Payload>> {
    // rpm refuses two packages that give one folder different modes.
    let unusual =
        trees.iter().flat_map(|tree| tree.files.iter()).filter(|entry| entry.is_folder() && entry.mode != 0o755);
    let unusual_folders: BTreeMap<&str, &Entry> = unusual.map(|entry| (entry.path.as_str(), entry)).collect();
    let mut outside = system_files(plan, trees)?;
    let payload = |(name, Assigned { mut entries, alternatives }): (PackageName, Assigned)| {
        let LibraryNeeds { mut causes, external, links } = needs.remove(&name).unwrap_or_default();
        entries.extend(links);
        let python = PythonNeeds::of(tree_of(trees, &name), &name, cache)?;
        causes.extend(python.iter().flat_map(|python| python.causes(trees)));
        if let Some((column, planned)) = planned(plan, &name) {
            entries.extend(environment::modulefile(plan, column, planned)?);
        }
        let paths = entries.iter().flat_map(|entry| path::folders_above(&entry.path).chain([entry.path.as_str()]));
        let folders: Vec<Entry> =
            paths.filter_map(|path| unusual_folders.get(path)).map(|&folder| folder.clone()).collect();
        let files = FileList::new(folders.into_iter().chain(entries))?;
        let config = config_files(tree_of(trees, &name), &name, &files);
        let files = with_own_inodes(files, &config)?;
        let system = outside.remove(&name).unwrap_or_default();
        let exact_depends = causes.iter().map(|cause| cause.needed.clone()).collect();
        Ok((
            name,
            Payload { files: files.into(), alternatives, config, system, exact_depends, causes, external, python },
        ))
    };
    assigned.into_iter().map(payload).collect()
}

/// Has each dev package require what it uses of its recipe's `needs`, unless it pulls that in already.
fn add_dev_dependencies(
    plan: &Plan<'_>,
    trees: &[Tree<'_>],
    payloads: &mut BTreeMap<PackageName, Payload>,
    cache: &Cache,
) -> Result<()> {
    for name in payloads.keys().filter(|name| name.part == Part::Dev).cloned().collect::<Vec<_>>() {
        let (tree, Some((column, planned))) = (tree_of(trees, &name), planned(plan, &name)) else { continue };
        let recipes: BTreeSet<&String> = tree.task.needs.iter().map(|&need| &plan.tasks[need].recipe).collect();
        let needed =
            payloads.iter().filter(|(other, _)| recipes.contains(&other.recipe) && other.part.target().is_none());
        let needed: Vec<_> = needed.map(|(other, payload)| (other, &*payload.files)).collect();
        let mut used = dev::used_packages(&payloads[&name].files, &tree.files, &needed, cache)?;
        let declared = column.closure(planned).into_iter().map(|declared| &declared.name);
        let loaded = planned.depends.iter().filter_map(|main| payloads.get(main)).flat_map(|main| &main.exact_depends);
        let pulled_in: BTreeSet<&PackageName> = declared.chain(loaded).collect();
        used.retain(|cause| !pulled_in.contains(&cause.needed));
        let payload = payloads.entry(name).or_default();
        payload.exact_depends.extend(used.iter().map(|cause| cause.needed.clone()));
        payload.causes.extend(used);
    }
    Ok(())
}

fn config_files(tree: &Tree<'_>, name: &PackageName, files: &FileList) -> BTreeSet<String> {
    let own_folder = name.part.target().map(|target| alternatives::folder(target) + "/");
    let is_config = |entry: &&Entry| {
        let usual_path = own_folder.as_ref().and_then(|folder| entry.path.strip_prefix(folder)).unwrap_or(&entry.path);
        entry.content().is_some() && tree.recipe.config.matches(usual_path)
    };
    files.iter().filter(is_config).map(|entry| entry.path.to_string()).collect()
}

/// An edit to a config file must not change another file.
fn with_own_inodes(files: FileList, config: &BTreeSet<String>) -> Result<FileList> {
    let entry =
        |entry: &Entry| if config.contains(entry.path.as_str()) { entry.clone().unlinked() } else { entry.clone() };
    if config.is_empty() { Ok(files) } else { FileList::new(files.iter().map(entry)) }
}

/// Two packages that own one path cannot be installed together.
fn check_owners(plan: &Plan<'_>, trees: &[Tree<'_>], payloads: &BTreeMap<PackageName, Payload>) -> Result<()> {
    #[derive(Clone, Copy)]
    enum PathKind {
        Folder,
        File,
        Alternative,
    }
    let mut owners = BTreeMap::<&str, (&PackageName, PathKind)>::new();
    for (name, payload) in payloads {
        let kind = |entry: &Entry| if entry.is_folder() { PathKind::Folder } else { PathKind::File };
        let files = payload.files.iter().map(|entry| (entry.path.as_str(), kind(entry)));
        for (path, kind) in files.chain(payload.alternatives.iter().map(|path| (path.as_str(), PathKind::Alternative)))
        {
            match (owners.insert(path, (name, kind)), kind) {
                (None, _) | (Some((_, PathKind::Folder)), PathKind::Folder) => {}
                (Some((first, PathKind::Alternative)), PathKind::Alternative) if first.recipe == name.recipe => {}
                (Some((first, _)), _) => {
                    let both =
                        wording::list([first, name].map(|name| plan.package_name(name, DevSuffix::Dev)), " and ");
                    return Err(Error::job(format!("{both} both own `{path}`"))
                        .at(&tree_of(trees, name).recipe.span)
                        .help("keep it in one recipe; `exclude` under [package] drops it from the other"));
                }
            }
        }
    }
    Ok(())
}

impl Split<'_> {
    /// Every package of ours that a package needs: those that its recipe declares, and those that its files load.
    pub fn exact_depends_of<'s>(&'s self, planned: &'s PlannedPackage) -> impl Iterator<Item = &'s PackageName> {
        let derived = self.payloads.get(&planned.name).into_iter().flat_map(|payload| &payload.exact_depends);
        planned.depends.iter().chain(derived)
    }

    /// A metapackage holds only its modulefile.
    pub fn files_of(&self, plan: &Plan<'_>, column: &Column, planned: &PlannedPackage) -> Result<Arc<FileList>> {
        match planned.is_meta {
            true => Ok(FileList::new(environment::modulefile(plan, column, planned)?)?.into()),
            false => Ok(self.payloads.get(&planned.name).map(|payload| payload.files.clone()).unwrap_or_default()),
        }
    }

    /// Whether a package's files take a library from the distro or another repository, beyond the C and C++ runtimes.
    pub fn is_external(&self, name: &PackageName, soname: &str) -> bool {
        let tree = tree_of(&self.trees, name);
        let lists = |payload: &Payload| payload.external.contains_key(soname);
        // This package may load a copy of ours where another loads the distro's.
        let loads_ours = || tree.elf_files().any(|(file, _)| self.libraries.own(tree, &file.path, soname).is_some());
        runtime_package(soname).is_none()
            && (lists(&self.payloads[name]) || self.payloads.values().any(lists) && !loads_ours())
    }
}
