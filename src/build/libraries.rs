//! What a root knows of its own packages and libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Builder;
use super::cache::record::{BuildInfo, StagedTree};
use super::sandbox::Sandbox;
use crate::inspect::deb;
use crate::model::{CpuArch, Dependency, Entry, FileList, Result, path};
use crate::workspace::{Root, RootKind};

#[derive(Default)]
pub struct SystemLibraries {
    /// The distro family that the root says it is of. Empty if it does not say.
    pub family: String,
    /// The sonames that the root has, each with the deb that holds it if the root's dpkg knows.
    pub sonames: BTreeMap<String, Option<String>>,
}

impl Builder<'_> {
    /// Asks the host, and relies on what builds recorded of any other root, which may not be on this machine.
    pub fn system_libraries(
        &self,
        root: &Root,
        sonames: &BTreeSet<String>,
        stages: &[&StagedTree],
    ) -> Result<SystemLibraries> {
        let is_recorded =
            |stage: &&StagedTree| stage.about.build_folder.is_some() || needed_by(&stage.files).is_disjoint(sonames);
        if sonames.is_empty() || !matches!(root.kind, RootKind::Host) && stages.iter().all(is_recorded) {
            let found: BTreeMap<_, _> = stages.iter().flat_map(|stage| stage.about.libraries.clone()).collect();
            let family = stages.iter().find_map(|stage| recorded_family(&stage.about));
            if family.is_some() || !sonames.iter().any(|soname| found.contains_key(soname)) {
                return Ok(SystemLibraries { family: family.unwrap_or_default(), sonames: found });
            }
        }
        let folder = self.ready_root(root)?;
        Ok(SystemLibraries { family: family(&folder), sonames: find(&folder, sonames) })
    }
}

/// Older records name no family, but the version of their glibc's deb shows it.
fn recorded_family(about: &BuildInfo) -> Option<String> {
    let of_libc = |version: &String| if version.contains("ubuntu") { "ubuntu" } else { "debian" }.into();
    about.root_family.clone().or_else(|| about.root_packages.get("libc6").map(of_libc))
}

/// The `ID` in a root's os-release file.
pub(super) fn family(root: &Path) -> String {
    let read = |path: &str| std::fs::read_to_string(Sandbox(root).real_path(Path::new(path))?).ok();
    let text = read("/etc/os-release").or_else(|| read("/usr/lib/os-release")).unwrap_or_default();
    let id = text.lines().find_map(|line| line.trim().strip_prefix("ID="));
    id.unwrap_or_default().trim_matches(['"', '\'']).to_lowercase()
}

pub(super) fn needed_by(files: &FileList) -> BTreeSet<String> {
    files.iter().filter_map(Entry::elf).flat_map(|elf| &elf.needed).cloned().collect()
}

pub(super) fn find(root: &Path, sonames: &BTreeSet<String>) -> BTreeMap<String, Option<String>> {
    let is_there = |soname: &&String| {
        CpuArch::NATIVE
            .library_folders
            .iter()
            .any(|folder| Sandbox(root).real_path(&Path::new(folder).join(soname)).is_some())
    };
    let mut found: BTreeMap<_, _> = sonames.iter().filter(is_there).map(|soname| (soname.clone(), None)).collect();
    let mut owners = BTreeSet::new();
    for list in root.join("var/lib/dpkg/info").read_dir().into_iter().flatten().flatten() {
        let name = list.file_name().to_string_lossy().into_owned();
        let Some(package) = name
            .strip_suffix(".list")
            .map(|name| name.trim_end_matches(":amd64"))
            .filter(|name| Dependency::is_deb_name(name))
        else {
            continue;
        };
        for file in String::from_utf8_lossy(&std::fs::read(list.path()).unwrap_or_default()).lines() {
            // A private copy in some program's folder is no use to us, but ROCm itself lives in /opt.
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
pub(super) fn packages(root: &Path) -> BTreeMap<String, String> {
    let status = std::fs::read_to_string(root.join("var/lib/dpkg/status")).unwrap_or_default();
    let installed = status.split("\n\n").filter_map(|text| deb::paragraph(text).ok());
    installed.filter_map(|fields| Some((fields.get("Package")?.into(), fields.get("Version")?.into()))).collect()
}
