//! Dependencies on libraries, derived from the ELF files.

use std::collections::{BTreeMap, BTreeSet};

use super::loader::{Location, Provider, Providers, Reach};
use super::{Gathered, Tree, alternatives, loader, tree_of};
use crate::build::SystemLibraries;
use crate::model::{
    Dependency, Distro, Entry, FileList, Format, Glibc, PackageName, Part, Platform, Relation, Result, Target, path,
};
use crate::plan::Plan;

/// A library from outside the workspace.
#[derive(Default)]
pub struct Need {
    /// One file that loads it.
    pub file: String,
    pub versions: BTreeSet<String>,
}

/// Settles for each needed library whether it is ours, and returns what the root knows of the others.
pub fn locate(
    plan: &Plan<'_>,
    trees: &mut [Tree<'_>],
    ask_root: impl FnOnce(&BTreeSet<String>) -> Result<SystemLibraries>,
) -> Result<SystemLibraries> {
    let locations = loader::locate(trees, &plan.prefix);
    let mut in_doubt = BTreeSet::new();
    for (tree, locations) in trees.iter_mut().zip(locations) {
        tree.locations = locations;
        for (file, elf) in tree.elves() {
            let is_settled = |soname: &String| {
                let reach = tree.own_library(&file.path, soname).map(|location| location.reach);
                matches!(reach, Some(Reach::Always | Reach::ByLibraryPath))
                    || runtime_deb(soname).is_some()
                    || tree.recipe.has_external(soname)
            };
            in_doubt.extend(elf.needed.iter().filter(|soname| !is_settled(soname)).cloned());
        }
    }
    let system = ask_root(&in_doubt)?;
    for tree in trees {
        let recipe = tree.recipe;
        let is_elsewhere = |soname: &String| {
            runtime_deb(soname).is_some()
                || Platform::any_has(soname)
                || system.sonames.contains_key(soname)
                || recipe.has_external(soname)
                || plan.matrix.libraries.values().any(|libraries| libraries.get(soname).is_some_and(Option::is_some))
        };
        // A private copy that the loader does not find is no provider. If there is no other, the audit speaks of it.
        for located in tree.locations.values_mut() {
            located.retain(|soname, location| {
                matches!(location.reach, Reach::Always | Reach::ByLibraryPath) || !is_elsewhere(soname)
            });
        }
    }
    Ok(system)
}

impl Tree<'_> {
    /// Our library that a file of this tree loads. With no way to ours in `lib`, the loader takes the distro's own.
    pub fn own_library(&self, file: &str, soname: &str) -> Option<&Location> {
        let is_on_every_distro = runtime_deb(soname).is_some() || Platform::all_have(soname);
        self.locations.get(file)?.get(soname).filter(|location| location.reach == Reach::Always || !is_on_every_distro)
    }
}

/// `file` is a path in `tree`, or what became of one in the package `user`.
fn provider_for<'a>(
    providers: &Providers<'a>,
    (tree, file): (&Tree<'_>, &str),
    soname: &str,
    user: &PackageName,
) -> Option<Provider<'a>> {
    let target = user.part.target();
    let moved = target.and_then(|target| file.strip_prefix(&(alternatives::folder(target) + "/")));
    let location = tree.own_library(moved.filter(|_| tree.files.get(file).is_none()).unwrap_or(file), soname)?;
    providers.best(soname, (&user.recipe, target), |provider| provider.path == location.path)
}

pub fn derive(trees: &[Tree<'_>], packages: &mut BTreeMap<PackageName, Gathered>) {
    let providers = Providers::new(trees);
    let names: Vec<PackageName> = packages.keys().cloned().collect();
    let mut link_owners = BTreeMap::<String, PackageName>::new();
    for name in &names {
        let tree = tree_of(trees, name);
        let (mut exact_depends, mut outside) = (BTreeSet::new(), BTreeMap::<String, Need>::new());
        for (entry, elf) in packages[name].entries.iter().filter_map(|entry| Some((entry, entry.elf()?))) {
            for soname in &elf.needed {
                match provider_for(&providers, (tree, &entry.path), soname, name) {
                    Some(provider) => exact_depends.extend(package_to_require(&provider, name, packages)),
                    None if tree.recipe.has_external(soname) => {}
                    None => {
                        let need = outside
                            .entry(soname.clone())
                            .or_insert_with(|| Need { file: entry.path.clone(), ..Need::default() });
                        need.versions.extend(
                            elf.symbol_needs
                                .iter()
                                .filter(|need| need.library == *soname)
                                .map(|need| need.version.clone()),
                        );
                    }
                }
            }
        }
        let mut links = Vec::new();
        for link in
            name.part.target().into_iter().flat_map(|target| links_to_needed(name, tree, target, &providers, packages))
        {
            // dpkg lets only one package own a link, so the second recipe that needs it depends on the first.
            match link_owners.get(&link.path) {
                Some(owner) => exact_depends.extend((owner != name).then(|| owner.clone())),
                None => {
                    link_owners.insert(link.path.clone(), name.clone());
                    links.push(link);
                }
            }
        }
        if let Some(package) = packages.get_mut(name) {
            package.entries.extend(links);
            (package.exact_depends, package.outside) = (exact_depends, outside);
        }
    }
}

/// A shared package never requires a target's package, or installing it would pick a target.
fn package_to_require(
    provider: &Provider<'_>,
    user: &PackageName,
    packages: &BTreeMap<PackageName, Gathered>,
) -> Option<PackageName> {
    let task = provider.tree.task;
    let of_target = user
        .part
        .target()
        .map(|target| PackageName::new(&task.recipe, Part::Target(target)))
        .filter(|name| packages.contains_key(name));
    let shared = PackageName::new(&task.recipe, if task.target.is_some() { Part::Host } else { Part::Whole });
    (task.recipe != user.recipe).then(|| of_target.unwrap_or(shared))
}

/// A file under `targets/<gfx>/` looks for its libraries beside itself, and so do the libraries that it finds there.
fn links_to_needed(
    name: &PackageName,
    tree: &Tree<'_>,
    target: Target,
    providers: &Providers<'_>,
    packages: &BTreeMap<PackageName, Gathered>,
) -> Vec<Entry> {
    let lead = alternatives::folder(target) + "/";
    let moved = packages[name].entries.iter().filter(|entry| entry.path.starts_with(&lead));
    let mut left: Vec<(&Tree<'_>, &Entry)> = moved.map(|entry| (tree, entry)).collect();
    let (mut seen, mut links) = (BTreeSet::new(), Vec::new());
    while let Some((tree, entry)) = left.pop() {
        for soname in entry.elf().iter().flat_map(|elf| &elf.needed) {
            let provider = provider_for(providers, (tree, &entry.path), soname, name);
            let Some(provider) = provider.filter(|provider| seen.insert(provider.path)) else { continue };
            let link_path = alternatives::own_path(target, provider.path);
            let its_package = packages.get(&PackageName::new(&provider.tree.task.recipe, Part::Target(target)));
            if !its_package.is_some_and(|package| package.alternatives.contains(&provider.file.path)) {
                links.push(Entry::link(&link_path, path::relative(&link_path, provider.path)));
                left.push((provider.tree, provider.file));
            }
        }
    }
    links
}

/// The deb that holds a library of the C or C++ runtime.
pub fn runtime_deb(soname: &str) -> Option<&'static str> {
    match soname {
        "libc.so.6"
        | "libm.so.6"
        | "libdl.so.2"
        | "libpthread.so.0"
        | "librt.so.1"
        | "libutil.so.1"
        | "libresolv.so.2"
        | "libmvec.so.1"
        | "libanl.so.1"
        | "ld-linux-x86-64.so.2" => Some("libc6"),
        "libstdc++.so.6" => Some("libstdc++6"),
        "libgcc_s.so.1" => Some("libgcc-s1"),
        _ => None,
    }
}

/// The GCC release whose libstdc++ first had a symbol version.
fn gcc_release(version: &str) -> Option<u32> {
    let number = |lead: &str| version.strip_prefix(lead)?.parse::<u32>().ok();
    let table: &[u32] = &[5, 6, 7, 7, 8, 9, 9, 9, 11, 12, 13, 13, 14, 15];
    let library =
        number("GLIBCXX_3.4.").and_then(|minor| table.get(minor.checked_sub(21)? as usize).or(table.last()).copied());
    let abi = number("CXXABI_1.3.")
        .and_then(|minor| [5, 6, 7, 9, 11, 13, 14].get(minor.checked_sub(9)? as usize).or(Some(&14)).copied());
    library.or(abi)
}

/// The oldest manylinux whose C and C++ runtimes have a symbol version.
pub fn manylinux_glibc(version: &str) -> Option<Glibc> {
    let of_gcc = |release| match release {
        ..=6 => "2.24",
        7..=8 => "2.27",
        9..=10 => "2.31",
        11 => "2.34",
        12 => "2.35",
        13..=14 => "2.39",
        _ => "2.42",
    };
    let is_later_cxx = version.starts_with("GLIBCXX_3.4.") || version.starts_with("CXXABI_1.3.");
    let of_cxx = || gcc_release(version).map(of_gcc).or(is_later_cxx.then_some("2.24"))?.parse().ok();
    Glibc::of_symbol_version(version).or_else(of_cxx).max("2.5".parse().ok())
}

/// `deb_of` names the deb of a library beyond the runtimes.
pub fn dependencies(
    outside: &BTreeMap<String, Need>,
    distro: &Distro,
    deb_of: impl Fn(&str) -> Option<String>,
) -> BTreeSet<Dependency> {
    if distro.manager.format() == Format::Rpm {
        let of_library = |(soname, need): (&String, &Need)| {
            rpm_capabilities(soname, need.versions.iter().filter(|version| *version != "GLIBC_PRIVATE"))
        };
        return outside.iter().flat_map(of_library).map(Dependency::on).collect();
    }
    let versions = || outside.values().flat_map(|need| &need.versions);
    let debs: BTreeSet<String> =
        outside.keys().filter_map(|soname| deb_of(soname).or(runtime_deb(soname).map(String::from))).collect();
    // No release number stands for an update of an older glibc that has the version.
    let glibc_of = |version: &String| {
        Glibc::of_symbol_version(version).filter(|glibc| *glibc <= distro.glibc || !Glibc::is_backported(version))
    };
    let with_version = |deb: String| {
        let oldest = match deb.as_str() {
            "libc6" => versions().filter_map(glibc_of).max().map(|glibc| glibc.to_string()),
            "libstdc++6" => {
                versions().filter_map(|version| gcc_release(version)).max().map(|release| release.to_string())
            }
            _ => None,
        };
        oldest.map_or_else(|| Dependency::on(&deb), |version| Dependency::versioned(&deb, Relation::AtLeast, version))
    };
    debs.into_iter().map(with_version).collect()
}

fn rpm_capabilities<'a>(soname: &str, versions: impl Iterator<Item = &'a String>) -> Vec<String> {
    versions.map(String::as_str).chain([""]).map(|version| format!("{soname}({version})(64bit)")).collect()
}

/// The libraries that others can link against. Private copies in deeper folders are not offered,
/// or dnf would take them for the distro's own.
pub fn rpm_provides(files: &FileList, target: Option<Target>) -> BTreeSet<String> {
    let is_public = |entry: &&Entry| {
        let folder = path::folder(&entry.path);
        ["lib", "lib64"].iter().any(|usual| {
            folder == *usual || target.is_some_and(|target| folder == alternatives::own_path(target, usual))
        })
    };
    let libraries = files.iter().filter(is_public).filter_map(Entry::elf);
    libraries
        .flat_map(|elf| elf.soname.iter().flat_map(|soname| rpm_capabilities(soname, elf.defined_versions.iter())))
        .collect()
}
