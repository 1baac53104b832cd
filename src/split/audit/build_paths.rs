//! Nothing may point into the folder that it was built in, which users do not have.

use super::input::{AuditInput, Finding};
use crate::model::{Entry, Result, path};

const LARGEST_TEXT: u64 = 16 << 20;

pub fn check(input: &AuditInput<'_>) -> Result<Vec<Finding>> {
    let info = &input.tree.staged.info;
    let folders: Vec<&String> = info.build_folder.iter().chain(&info.install_folder).collect();
    let mut findings = Vec::new();
    for entry in input.tree.files.iter() {
        let mut refuse =
            |place: &str, remedy: &str| findings.push(Finding::error(format!("`{}` has {place}", entry.path), remedy));
        let is_build_path = |path: &str| folders.iter().any(|folder| path.starts_with(*folder));
        for search in entry.elf().iter().flat_map(|elf| elf.runpath.iter().chain(&elf.rpath)) {
            // A prebuilt file's build folder is unknown, but no installed library lives in these folders.
            let is_scratch =
                ["/tmp/", "/var/tmp/", "/home/", "/root/", "/build/"].iter().any(|top| search.starts_with(top))
                    && !search.starts_with(&input.plan.prefix);
            if is_build_path(search) || is_scratch {
                refuse(
                    &format!("the build folder {search} in its RUNPATH"),
                    "link it with a path relative to $ORIGIN, as CMAKE_INSTALL_RPATH gives",
                );
            }
        }
        if entry.link_target().is_some_and(is_build_path) {
            refuse("the build folder as its link target", "make the link relative, as `ln -sr` does");
        }
        if let Some(content) = entry.content().filter(|_| !folders.is_empty() && is_build_setting(entry)) {
            let mut text = Vec::new();
            input.cache.read_checked(content, &mut text)?;
            let names_one = |line: &str| folders.iter().any(|folder| line.contains(*folder));
            if let Some(line) = String::from_utf8_lossy(&text).lines().position(names_one) {
                refuse(
                    &format!("the build folder's path in line {}", line + 1),
                    "write it relative to the file itself, or with $PREFIX and without $DESTDIR",
                );
            }
        }
    }
    Ok(findings)
}

fn is_build_setting(entry: &Entry) -> bool {
    let is_script =
        path::folder(&entry.path) == "bin" && entry.content().is_some_and(|content| content.facts.is_none());
    entry.size() <= LARGEST_TEXT
        && (is_script || [".cmake", ".pc", ".la"].iter().any(|ending| entry.path.ends_with(ending)))
}
