//! Reads a root's distro, installed packages and shared libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::sandbox::Sandbox;
use crate::inspect::deb;
use crate::model::{CpuArch, Dependency, Entry, FileList, path};

#[derive(Default)]
pub struct SystemLibraries {
    /// The `ID` in the root's os-release file. Empty if it has none.
    pub family: String,
    /// The sonames that the root has, each with the deb that holds it if the root's dpkg knows.
    pub sonames: BTreeMap<String, Option<String>>,
}

/// The `ID` in a root's os-release file.
pub fn family(root: &Path) -> String {
    let read = |path: &str| fs_err::read_to_string(Sandbox(root).real_path(Path::new(path))?).ok();
    let text = read("/etc/os-release").or_else(|| read("/usr/lib/os-release")).unwrap_or_default();
    let id = text.lines().find_map(|line| line.trim().strip_prefix("ID="));
    id.unwrap_or_default().trim_matches(['"', '\'']).to_lowercase()
}

pub fn needed_by(files: &FileList) -> BTreeSet<String> {
    files.iter().filter_map(Entry::elf).flat_map(|elf| &elf.needed).cloned().collect()
}

/// Those of the sonames that the root has, each with its deb if dpkg knows it.
pub fn find(root: &Path, sonames: &BTreeSet<String>) -> BTreeMap<String, Option<String>> {
    let is_there = |soname: &&String| {
        CpuArch::NATIVE
            .library_folders
            .iter()
            .any(|folder| Sandbox(root).real_path(&Path::new(folder).join(soname)).is_some())
    };
    let mut found: BTreeMap<_, _> = sonames.iter().filter(is_there).map(|soname| (soname.clone(), None)).collect();
    let (mut owners, arch_suffix) = (BTreeSet::new(), format!(":{}", CpuArch::NATIVE.deb));
    for list in root.join("var/lib/dpkg/info").read_dir().into_iter().flatten().flatten() {
        let name = list.file_name().to_string_lossy().into_owned();
        let Some(package) = name
            .strip_suffix(".list")
            .map(|name| name.trim_end_matches(&arch_suffix))
            .filter(|name| Dependency::is_deb_name(name))
        else {
            continue;
        };
        for file in String::from_utf8_lossy(&fs_err::read(list.path()).unwrap_or_default()).lines() {
            // A copy outside the loader's folders is private to some program, unless it is ROCm's.
            let is_private = || !CpuArch::NATIVE.library_folders.contains(&path::folder(file));
            if sonames.contains(path::name(file)) && (!is_private() || file.starts_with("/opt/rocm")) {
                owners.insert((is_private(), package.to_owned(), path::name(file).to_owned()));
            }
        }
    }
    found.extend(owners.into_iter().rev().map(|(_, package, soname)| (soname, Some(package))));
    found
}

/// The version of each deb that is installed in a root.
pub fn packages(root: &Path) -> BTreeMap<String, String> {
    let status = Sandbox(root).real_path(Path::new("/var/lib/dpkg/status"));
    let status = status.and_then(|file| fs_err::read_to_string(file).ok()).unwrap_or_default();
    let installed = status.split("\n\n").filter_map(|text| deb::paragraph(text).ok());
    installed.filter_map(|fields| Some((fields.get("Package")?.into(), fields.get("Version")?.into()))).collect()
}
