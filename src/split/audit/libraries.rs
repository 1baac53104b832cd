//! Every library that a file loads must come from somewhere.

use super::input::{AuditInput, Finding};
use crate::model::{Distro, wording};
use crate::split::runtime::runtime_package;

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let (plan, split) = (input.plan, input.split);
    let needs = input
        .payloads()
        .flat_map(|(_, payload)| &payload.external)
        .filter(|(soname, _)| runtime_package(soname).is_none());
    let mut findings = Vec::new();
    for (soname, need) in needs {
        let lacking: Vec<&&Distro> =
            input.distros.iter().filter(|distro| !split.distro_has(plan, distro, soname)).collect();
        let Some(first) = lacking.first() else { continue };
        let mut remedy = format!(
            "name its package under [libraries] in arch-matrix.toml, or in `libraries` under [distros.{}], or add an `external` with provides = [\"{soname}\"]",
            first.id
        );
        if split.libraries.system.sonames.contains_key(soname)
            && !first.platform.is_of_family(&split.libraries.system.family)
        {
            remedy = format!(
                "the root has it, but is not of the family of {}, whose soname may be another\n{remedy}",
                first.id
            );
        }
        let ids = wording::some_of(lacking.iter().map(|distro| &distro.id), 4);
        findings
            .push(Finding::error(format!("`{}` needs {soname}, which nothing provides on {ids}", need.file), remedy));
    }
    let is_there = |soname: &&String| input.tree.elf_files().any(|(_, elf)| elf.soname.as_ref() == Some(*soname));
    findings.extend(input.tree.recipe.relations.sonames.iter().filter(|soname| !is_there(soname)).map(|soname| {
        let remedy = "write the soname as `readelf -d` shows it, or take it out of `provides`";
        Finding::error(format!("`provides` names {soname}, but no library of the recipe has that soname"), remedy)
    }));
    findings
}
