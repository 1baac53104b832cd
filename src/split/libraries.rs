//! Dependencies on libraries, derived from the ELF files.

use std::collections::{BTreeMap, BTreeSet};

use super::{Gathered, Tree, switch, tree_of};
use crate::model::{Dependency, Entry, FileList, Format, Glibc, PackageName, Part, Relation, Target, path};

/// A library from outside the workspace.
#[derive(Default)]
pub struct Need {
    /// One file that loads it.
    pub file: String,
    pub versions: BTreeSet<String>,
}

/// Where the loader finds a soname among our own files.
struct Provider<'a> {
    tree: &'a Tree<'a>,
    path: &'a str,
    file: &'a Entry,
}

type Providers<'a> = BTreeMap<&'a str, Vec<Provider<'a>>>;

/// The loader goes by file name, so a library is provided by whatever file or link has that name.
fn providers<'a>(trees: &'a [Tree<'a>]) -> Providers<'a> {
    let needed: BTreeSet<&str> = trees
        .iter()
        .flat_map(|tree| tree.files.iter())
        .filter_map(Entry::elf)
        .flat_map(|elf| &elf.needed)
        .map(String::as_str)
        .collect();
    let mut providers = Providers::new();
    for tree in trees {
        for entry in tree.files.iter().filter(|entry| needed.contains(path::name(&entry.path))) {
            let file = tree
                .files
                .resolve(&entry.path)
                .and_then(|end| tree.files.get(&end))
                .filter(|file| file.elf().is_some());
            providers.entry(path::name(&entry.path)).or_default().extend(file.map(|file| Provider {
                tree,
                path: &entry.path,
                file,
            }));
        }
    }
    providers
}

/// A recipe's own library goes before another's, and a target's own build before another target's.
fn provider_for<'p, 'a>(providers: &'p Providers<'a>, soname: &str, user: &PackageName) -> Option<&'p Provider<'a>> {
    let rank = |provider: &&Provider<'_>| {
        let task = provider.tree.task;
        (
            task.recipe != user.recipe,
            user.part.target().is_some_and(|target| task.target.is_some_and(|other| other != target)),
            provider.path.len(),
        )
    };
    providers.get(soname)?.iter().min_by_key(rank)
}

pub fn derive(trees: &[Tree<'_>], packages: &mut BTreeMap<PackageName, Gathered>) {
    let providers = providers(trees);
    let names: Vec<PackageName> = packages.keys().cloned().collect();
    let mut link_owners = BTreeMap::<String, PackageName>::new();
    for name in &names {
        let declared: BTreeSet<&String> =
            tree_of(trees, name).recipe.external.iter().flat_map(|external| &external.provides).collect();
        let (mut pins, mut outside) = (BTreeSet::new(), BTreeMap::<String, Need>::new());
        for (entry, elf) in packages[name].entries.iter().filter_map(|entry| Some((entry, entry.elf()?))) {
            for soname in &elf.needed {
                match provider_for(&providers, soname, name) {
                    Some(provider) => pins.extend(package_to_pin(provider, name, packages)),
                    None if declared.contains(soname) => {}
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
            name.part.target().into_iter().flat_map(|target| links_to_needed(name, target, &providers, packages))
        {
            // dpkg lets only one package own a link, so the second recipe that needs it depends on the first.
            match link_owners.get(&link.path) {
                Some(owner) => pins.extend((owner != name).then(|| owner.clone())),
                None => {
                    link_owners.insert(link.path.clone(), name.clone());
                    links.push(link);
                }
            }
        }
        if let Some(package) = packages.get_mut(name) {
            package.entries.extend(links);
            (package.pins, package.outside) = (pins, outside);
        }
    }
}

/// A shared package never requires a target's package, or installing it would pick a target.
fn package_to_pin(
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
    target: Target,
    providers: &Providers<'_>,
    packages: &BTreeMap<PackageName, Gathered>,
) -> Vec<Entry> {
    let lead = switch::folder(target) + "/";
    let mut left: Vec<&Entry> = packages[name].entries.iter().filter(|entry| entry.path.starts_with(&lead)).collect();
    let (mut seen, mut links) = (BTreeSet::new(), Vec::new());
    while let Some(entry) = left.pop() {
        for soname in entry.elf().iter().flat_map(|elf| &elf.needed).filter(|soname| seen.insert(soname.as_str())) {
            let Some(provider) = provider_for(providers, soname, name) else { continue };
            let link_path = switch::own_path(target, provider.path);
            let its_package = packages.get(&PackageName::new(&provider.tree.task.recipe, Part::Target(target)));
            if !its_package.is_some_and(|package| package.switched.contains(&provider.file.path)) {
                links.push(Entry::link(&link_path, path::relative(&link_path, provider.path)));
                left.push(provider.file);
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
    format: Format,
    deb_of: impl Fn(&str) -> Option<String>,
) -> BTreeSet<Dependency> {
    if format == Format::Rpm {
        let of_library = |(soname, need): (&String, &Need)| {
            rpm_capabilities(soname, need.versions.iter().filter(|version| *version != "GLIBC_PRIVATE"))
        };
        return outside.iter().flat_map(of_library).map(Dependency::on).collect();
    }
    let versions = || outside.values().flat_map(|need| &need.versions);
    let debs: BTreeSet<String> =
        outside.keys().filter_map(|soname| deb_of(soname).or(runtime_deb(soname).map(String::from))).collect();
    let with_version = |deb: String| {
        let oldest = match deb.as_str() {
            "libc6" => versions().filter_map(|version| Glibc::of_symbol_version(version)).max().map(String::from),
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
        ["lib", "lib64"]
            .iter()
            .any(|usual| folder == *usual || target.is_some_and(|target| folder == switch::own_path(target, usual)))
    };
    let libraries = files.iter().filter(is_public).filter_map(Entry::elf);
    libraries
        .flat_map(|elf| elf.soname.iter().flat_map(|soname| rpm_capabilities(soname, elf.defined_versions.iter())))
        .collect()
}
