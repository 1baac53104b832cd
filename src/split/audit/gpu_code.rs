//! A target's package must hold code for that target, and for no other.

use super::input::{AuditInput, Finding};
use crate::model::{Entry, wording};
use crate::split::alternatives;
use crate::split::tree::is_only_for;

const PASS_THE_TARGET: &str = "see that the build is told its target, as with GPU_TARGETS = \"{{ gfx }}\", and that its log shows GPU support switched on";

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let Some(target) = input.tree.task.target else {
        // The file may be test data, so this only warns that it was not checked.
        let warning = |entry: &Entry| {
            damage_of(entry, &entry.path).or_else(|| unknown_code(entry, &entry.path)).map(Finding::warning)
        };
        return input.tree.files.iter().filter_map(warning).collect();
    };
    let (mut findings, mut has_target_code) = (Vec::new(), false);
    for (name, payload) in input.payloads() {
        let is_targets_own = name.part.target().is_some();
        for entry in payload.files.iter() {
            let (path, runs) = (
                entry.path.trim_start_matches(&(alternatives::folder(target) + "/")),
                entry.gpu_code().any(|code| code.runs_on(target)),
            );
            let is_unread_archive =
                path.ends_with(".kpack") && entry.content().is_some_and(|file| file.size > 0 && file.facts.is_none());
            has_target_code |= runs || is_targets_own && is_unread_archive;
            if let Some(problem) = damage_of(entry, path) {
                findings.push(Finding::error(problem, "build it again, and do not strip it"));
            } else if let Some(problem) = unknown_code(entry, path) {
                findings.push(Finding::error(problem, "leave that target out of the build, or use a newer rockpkg"));
            } else if is_unread_archive {
                findings.push(Finding::warning(format!(
                    "`{path}` does not start as a kpack archive does, so its GPU code is not checked and its name alone counts"
                )));
            } else if entry.gpu_code().next().is_some() && (!runs || is_targets_own && !is_only_for(entry, target)) {
                let problem = format!(
                    "`{path}` holds GPU code for {} in the build for {target}",
                    wording::some_of(entry.gpu_code(), 6)
                );
                let remedy = if input.tree.task.build.reuses_folder {
                    format!("{PASS_THE_TARGET}; if code of the last target stays behind, set `reuse-folder = false`")
                } else {
                    PASS_THE_TARGET.into()
                };
                findings.push(Finding::error(problem, remedy));
            } else if !is_targets_own && is_only_for(entry, target) && !input.tree.recipe.host_files.matches(path) {
                let problem =
                    format!("`{path}` holds GPU code for {target} alone, in a package that all targets share");
                findings.push(Finding::error(problem, "list it in `files` under [package.target]"));
            }
        }
    }
    if !has_target_code && !findings.iter().any(|finding| finding.is_error) {
        let files = &input.tree.files;
        let binaries: Vec<&Entry> = files.iter().filter(|entry| entry.elf().is_some()).collect();
        let looked_at = if binaries.is_empty() {
            files.iter().filter(|entry| entry.content().is_some()).collect()
        } else {
            binaries
        };
        let looked_at = wording::some_of(looked_at.iter().map(|entry| format!("`{}`", entry.path)), 4);
        findings.push(Finding::error(
            format!("the build for {target} holds no GPU code: there is none in {looked_at}"),
            PASS_THE_TARGET,
        ));
    }
    findings
}

fn unknown_code(entry: &Entry, path: &str) -> Option<String> {
    let code = entry.gpu_code().find(|code| !code.is_known())?;
    Some(format!("`{path}` holds GPU code for a target that rockpkg does not know: {code}"))
}

fn damage_of(entry: &Entry, path: &str) -> Option<String> {
    let damage = entry.content()?.facts.as_ref()?.damage.as_ref()?;
    Some(format!("`{path}` cannot be inspected: {damage}"))
}
