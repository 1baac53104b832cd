//! Links must lead somewhere, and the choice among targets must work.

use std::collections::BTreeSet;

use super::input::{AuditInput, Finding};
use crate::model::{Entry, path};

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let files = &input.tree.files;
    let mut findings = Vec::new();
    for (link, to) in files.iter().filter_map(|entry| Some((&entry.path, entry.link_target()?))) {
        let exists = |end: &str| end.is_empty() || input.split.trees.iter().any(|tree| tree.files.get(end).is_some());
        match files.resolve(link) {
            _ if to.starts_with('/') => {
                findings.push(Finding::warning(format!("the link `{link}` leads to the absolute path {to}")))
            }
            Some(end) if exists(&end) => {}
            None if files.is_circular(link) => findings
                .push(Finding::error(format!("the link `{link}` leads round in a circle"), "point it at a file")),
            _ => findings.push(Finding::warning(format!("the link `{link}` leads to `{to}`, which no package holds"))),
        }
    }

    // DT_RPATH is searched before LD_LIBRARY_PATH, through which a job picks its target.
    let own_folders =
        input.split.payloads.iter().filter(|(name, _)| name.part.target().is_some()).flat_map(|(_, payload)| {
            let is_alternative = |entry: &&Entry| {
                entry.path.starts_with("targets/")
                    && payload.files.resolve(&entry.path).is_some_and(|end| end.starts_with("targets/"))
            };
            payload.files.iter().filter(is_alternative)
        });
    let alternatives: BTreeSet<&str> = own_folders.map(|entry| path::name(&entry.path)).collect();
    for (entry, elf) in files
        .iter()
        .filter_map(|entry| Some((entry, entry.elf()?)))
        .filter(|(_, elf)| !elf.rpath.is_empty() && elf.runpath.is_empty())
    {
        if let Some(soname) = elf.needed.iter().find(|soname| alternatives.contains(soname.as_str())) {
            let problem = format!(
                "`{}` has a DT_RPATH and needs {soname}, so no job could choose that library's target",
                entry.path
            );
            findings.push(Finding::error(problem, "link it with -Wl,--enable-new-dtags, which gives a DT_RUNPATH"));
        }
    }
    findings
}
