//! Finds our own libraries for each ELF file, in the way that the dynamic loader will.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::tree::Tree;
use crate::model::{CpuArch, Elf, Entry, FileList, Target, path};

/// A file or link that has the name of a needed library.
#[derive(Clone, Copy)]
pub struct Provider<'a> {
    pub tree: &'a Tree<'a>,
    pub path: &'a str,
    /// The file itself, or the one that the link leads to.
    pub file: &'a Entry,
}

/// Providers by file name, which is what the loader searches for.
pub struct Providers<'a>(BTreeMap<&'a str, Vec<Provider<'a>>>);

impl<'a> Providers<'a> {
    pub fn new(trees: &'a [Tree<'a>]) -> Self {
        let elf_files = trees.iter().flat_map(|tree| tree.files.iter()).filter_map(Entry::elf);
        let needed: BTreeSet<&str> = elf_files.flat_map(|elf| &elf.needed).map(String::as_str).collect();
        let mut providers = BTreeMap::<_, Vec<_>>::new();
        for tree in trees {
            for entry in tree.files.iter().filter(|entry| needed.contains(path::name(&entry.path))) {
                let end = tree.files.resolve(&entry.path).and_then(|end| tree.files.get(&end));
                if let Some(file) = end.filter(|file| file.elf().is_some()) {
                    providers.entry(path::name(&entry.path)).or_default().push(Provider {
                        tree,
                        path: &entry.path,
                        file,
                    });
                }
            }
        }
        Self(providers)
    }

    /// A recipe's own library goes before another's, and a target's own build before another target's.
    pub fn best(
        &self,
        soname: &str,
        (recipe, target): (&str, Option<Target>),
        fits: impl Fn(&Provider<'a>) -> bool,
    ) -> Option<Provider<'a>> {
        let rank = |provider: &Provider<'_>| {
            let task = provider.tree.task;
            (
                task.recipe != recipe,
                target.zip(task.target).is_some_and(|(own, other)| own != other),
                provider.path.len(),
            )
        };
        self.0.get(soname)?.iter().copied().filter(fits).min_by_key(rank)
    }
}

/// How a file gets to a library of ours.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// With nothing set in the environment.
    Always,
    /// It is public, so its folder is meant to be in `LD_LIBRARY_PATH`.
    ByLibraryPath,
    /// It is found only in a process that has already loaded it for another file.
    IfLoaded,
    Never,
}

/// Our copy of a library that a file needs.
pub struct Location {
    pub path: String,
    pub file: Entry,
    pub reach: Reach,
}

/// One tree's locations, by the path of a file and then by the soname that it needs.
pub type Locations = BTreeMap<String, BTreeMap<String, Location>>;

/// Where one file found one library, over all the processes that load the file.
#[derive(Default)]
struct Attempts<'a> {
    /// Found when the file is the first to be loaded.
    alone: Option<Provider<'a>>,
    /// Found when another file of its recipe loads it.
    within_recipe: Option<Provider<'a>>,
    /// Found when a file of another recipe loads it.
    from_outside: Option<Provider<'a>>,
    stops_a_program: bool,
}

struct Loader<'a> {
    prefix: &'a str,
    providers: Providers<'a>,
    /// The symlinks of every tree, since all trees are installed into one prefix.
    links: FileList,
    /// By the task's id, the file's path and the soname.
    attempts: BTreeMap<(&'a str, &'a str, &'a str), Attempts<'a>>,
    loaded_by_programs: BTreeSet<&'a str>,
}

/// Returns one map for each tree. A soname that no tree has a file for is left out.
pub fn locate(trees: &[Tree<'_>], prefix: &str) -> Vec<Locations> {
    let links = trees.iter().flat_map(|tree| tree.files.iter()).filter(|entry| entry.link_target().is_some());
    let links: BTreeMap<_, _> = links.map(|link| (&link.path, link)).collect();
    // Links that clash are refused later, with the names of their packages.
    let links = FileList::new(links.into_values().cloned()).unwrap_or_default();
    let (attempts, loaded_by_programs) = Default::default();
    let mut loader = Loader { prefix, providers: Providers::new(trees), links, attempts, loaded_by_programs };
    for tree in trees {
        for (file, elf) in tree.elf_files() {
            loader.load(Provider { tree, path: &file.path, file }, elf);
        }
    }
    let of_tree = |tree| {
        let of_file = |(file, elf): (&Entry, &Elf)| {
            let located =
                elf.needed.iter().filter_map(|soname| Some((soname.clone(), loader.judge(tree, file, soname)?)));
            (file.path.to_string(), located.collect())
        };
        Tree::elf_files(tree).map(of_file).collect()
    };
    trees.iter().map(of_tree).collect()
}

/// Whether a file lies in a folder that our modulefiles put in `LD_LIBRARY_PATH`, or is among its recipe's `provides`.
fn is_public(tree: &Tree<'_>, path: &str, file: &Entry) -> bool {
    let soname = file.elf().and_then(|elf| elf.soname.as_ref());
    let parts: Vec<&str> = path::folder(path).split('/').collect();
    matches!(parts[..], ["lib" | "lib64"] | ["targets", _, "lib" | "lib64"])
        || soname.is_some_and(|soname| tree.recipe.relations.sonames.contains(soname))
}

/// The absolute folders in which the loader looks for one file's libraries, before the system's.
pub struct SearchPath {
    pub folders: Vec<String>,
    /// What the libraries that the file loads inherit.
    pub rpath: Vec<String>,
}

impl SearchPath {
    /// `origin` is the file's folder. With no DT_RUNPATH it searches its own DT_RPATH, then that of each file which
    /// led to it, and then `library_path`. A DT_RUNPATH replaces both DT_RPATHs, and comes after `library_path`.
    pub fn of(elf: &Elf, origin: &str, inherited: Vec<String>, library_path: &[String]) -> Self {
        let expanded = |folders: &[String]| Vec::from_iter(folders.iter().filter_map(|text| absolute(text, origin)));
        if elf.runpath.is_empty() {
            let rpath = [expanded(&elf.rpath), inherited].concat();
            Self { folders: [&rpath, library_path].concat(), rpath }
        } else {
            Self { folders: [library_path, &expanded(&elf.runpath)].concat(), rpath: inherited }
        }
    }
}

/// A path with `$ORIGIN` filled in. One that depends on the working folder does not count.
pub fn absolute(text: &str, origin: &str) -> Option<String> {
    Some(text.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)).filter(|path| path.starts_with('/'))
}

impl<'a> Loader<'a> {
    /// Loads breadth first, each soname once.
    fn load(&mut self, first: Provider<'a>, first_elf: &'a Elf) {
        let task = first.tree.task;
        let mut loaded: BTreeMap<&str, Option<Provider<'a>>> =
            first_elf.soname.iter().map(|soname| (soname.as_str(), Some(first))).collect();
        let mut left = VecDeque::from([(first, Vec::new())]);
        while let Some((user, inherited)) = left.pop_front() {
            let Some(elf) = user.file.elf() else { continue };
            let who = (user.tree.task.recipe.as_str(), task.target);
            let origin = path::join(self.prefix, path::folder(user.path));
            let SearchPath { folders, rpath } = SearchPath::of(elf, &origin, inherited, &[]);
            let folders = folders.iter().map(String::as_str).chain(CpuArch::NATIVE.library_folders.iter().copied());
            let searched: Vec<String> = folders.filter_map(|folder| self.own_folder(folder)).collect();
            for soname in elf.needed.iter().filter(|soname| self.providers.0.contains_key(soname.as_str())) {
                let found = match loaded.get(soname.as_str()) {
                    // Only the first file that missed it is reported.
                    Some(None) => continue,
                    Some(found) => *found,
                    None => {
                        let found = searched.iter().find_map(|folder| self.find_in(folder, soname, who));
                        loaded.insert(soname, found);
                        left.extend(found.or_else(|| self.find_public(soname, who)).map(|next| (next, rpath.clone())));
                        found
                    }
                };
                let attempts = self.attempts.entry((&user.tree.task.id, &user.file.path, soname)).or_default();
                attempts.stops_a_program |= found.is_none() && first_elf.is_program;
                let slot = if std::ptr::eq(user.file, first.file) {
                    &mut attempts.alone
                } else if user.tree.task.recipe == task.recipe {
                    &mut attempts.within_recipe
                } else {
                    &mut attempts.from_outside
                };
                *slot = slot.or(found);
                self.loaded_by_programs.extend(found.filter(|_| first_elf.is_program).map(|_| soname.as_str()));
            }
        }
    }

    /// Where an absolute folder leads, relative to the prefix, if that is in the prefix.
    fn own_folder(&self, folder: &str) -> Option<String> {
        // `..` comes after the links before it, and may leave the prefix and enter it again.
        let mut reached = String::new();
        for part in folder.split('/').filter(|part| !matches!(*part, "" | ".")) {
            reached = if part == ".." { path::folder(&reached).into() } else { format!("{reached}/{part}") };
            if let Some(end) = self.in_prefix(&reached).and_then(|inside| self.links.resolve(inside)) {
                reached = format!("{}/{end}", self.prefix).trim_end_matches('/').into();
            }
        }
        self.in_prefix(&reached).map(String::from)
    }

    fn in_prefix<'p>(&self, absolute: &'p str) -> Option<&'p str> {
        let rest = absolute.strip_prefix(self.prefix)?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(""))
    }

    fn find_in(&self, folder: &str, soname: &str, who: (&str, Option<Target>)) -> Option<Provider<'a>> {
        let wanted = path::join(folder, soname);
        self.providers.best(soname, who, |provider| provider.path == wanted).or_else(|| {
            // One recipe's link may lead to another's file.
            let end = self.links.resolve(&wanted)?;
            self.providers.best(soname, who, |provider| provider.file.path == end)
        })
    }

    fn find_public(&self, soname: &str, who: (&str, Option<Target>)) -> Option<Provider<'a>> {
        let by_link = |folder: &&str| self.find_in(&self.links.resolve(folder)?, soname, who);
        let direct =
            self.providers.best(soname, who, |provider| is_public(provider.tree, provider.path, provider.file));
        direct.or_else(|| ["lib", "lib64"].iter().find_map(by_link))
    }

    fn judge(&self, tree: &Tree<'_>, file: &Entry, soname: &str) -> Option<Location> {
        let tried = self.attempts.get(&(tree.task.id.as_str(), file.path.as_str(), soname))?;
        let (who, is_private) = ((tree.task.recipe.as_str(), tree.task.target), !is_public(tree, &file.path, file));
        // Any program may load a public library, so it cannot rely on the search path of its loader.
        let reached = tried.alone.or(tried.within_recipe.filter(|_| is_private)).filter(|_| !tried.stops_a_program);
        let (provider, reach) = if let Some(provider) = reached {
            (provider, Reach::Always)
        } else if let Some(provider) = self.find_public(soname, who) {
            (provider, Reach::ByLibraryPath)
        } else {
            let helped = tried.within_recipe.or(tried.from_outside);
            let may_be_loaded = helped.is_some() || is_private && self.loaded_by_programs.contains(soname);
            let provider = tried.alone.or(helped).or_else(|| self.providers.best(soname, who, |_| true))?;
            (provider, if may_be_loaded && !tried.stops_a_program { Reach::IfLoaded } else { Reach::Never })
        };
        Some(Location { path: provider.path.into(), file: provider.file.clone(), reach })
    }
}
