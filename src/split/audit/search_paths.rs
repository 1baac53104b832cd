//! A file's search path must lead to the workspace's libraries, and they must have the symbol versions that it needs.

use super::input::{AuditInput, Finding};
use crate::model::{Elf, Entry, path};
use crate::split::loader::{Location, Reach};

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let (tree, libraries, mut findings) = (input.tree, &input.split.libraries, Vec::new());
    for (entry, elf) in tree.elf_files() {
        for (soname, location) in &libraries.locations(tree)[entry.path.as_str()] {
            let is_loaded = libraries.own(tree, &entry.path, soname).is_some();
            findings.extend(out_of_reach(entry, elf, location, is_loaded));
            findings.extend(missing_version(entry, elf, location).filter(|_| is_loaded));
        }
    }
    findings
}

fn out_of_reach(entry: &Entry, elf: &Elf, location: &Location, is_loaded: bool) -> Option<Finding> {
    let search_path = match (elf.runpath.join(":"), elf.rpath.join(":")) {
        (runpath, _) if !runpath.is_empty() => format!("its RUNPATH {runpath} does not lead there"),
        (_, rpath) if !rpath.is_empty() => format!("its RPATH {rpath} does not lead there"),
        _ => "it has no RUNPATH".into(),
    };
    let problem = format!("`{}` needs `{}`, but {search_path}", entry.path, location.path);
    let warning = |outcome: &str| Some(Finding::warning(format!("{problem}, so {outcome}")));
    match location.reach {
        Reach::Always => None,
        Reach::ByLibraryPath if is_loaded => warning("it loads only with LD_LIBRARY_PATH set"),
        Reach::ByLibraryPath => warning("it takes the distro's copy"),
        Reach::IfLoaded => warning("it loads only where another file finds that library for it"),
        Reach::Never => {
            let folder = format!("$ORIGIN/{}", path::relative(&entry.path, &location.path));
            let remedy = format!(
                "add {} to its RUNPATH, with CMAKE_INSTALL_RPATH or -Wl,-rpath; if a library is loaded through a link, $ORIGIN is the link's folder",
                path::folder(&folder)
            );
            Some(Finding::error(problem, remedy))
        }
    }
}

fn missing_version(entry: &Entry, elf: &Elf, location: &Location) -> Option<Finding> {
    let need = elf.versions_lacking_in(path::name(&location.path), location.file.elf()?).next()?;
    Some(Finding::error(
        format!("`{}` needs {need}, which `{}` does not have", entry.path, location.path),
        "ship the library that it was linked against",
    ))
}
