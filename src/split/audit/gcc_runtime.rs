//! No file may need a newer libstdc++, libgcc_s or libgomp than a selected distro has.

use super::input::{AuditInput, Finding};
use crate::model::{Distro, GccSeries, wording};

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let (tree, mut findings) = (input.tree, Vec::new());
    for ((entry, elf), series) in tree.elf_files().flat_map(|file| GccSeries::ALL.map(|series| (file, series))) {
        let (soname, key) = (series.soname(), series.key());
        if input.split.libraries.own(tree, &entry.path, soname).is_some() || tree.recipe.has_external(soname) {
            continue;
        }
        let needs = elf.symbol_needs.iter().filter(|need| need.library == soname);
        let needs = needs.filter_map(|need| Some((series.version_of(&need.version)?, need)));
        let Some((version, need)) = needs.max_by(|(one, _), (other, _)| one.compare(other)) else { continue };
        let too_old = input.distros.iter().filter(|distro| distro.platform.newest(series).compare(&version).is_lt());
        let (surely, perhaps): (Vec<&Distro>, Vec<_>) = too_old.partition(|distro| distro.platform.is_sure_of(series));
        let listed = |distros: &[&Distro]| {
            wording::list(
                distros.iter().map(|distro| format!("{} ({})", distro.id, distro.platform.newest(series))),
                ", ",
            )
        };
        if !surely.is_empty() {
            findings.push(Finding::error(
                format!("`{}` needs {need}, newer than the {soname} of {}", entry.path, listed(&surely)),
                format!("give those distros a `root` with an older GCC, or leave them out with `--distro`; if one does have it, set `{key}` under its [distros.<id>]"),
            ));
        }
        if !perhaps.is_empty() {
            findings.push(Finding::warning(format!(
                "`{}` needs {need}, which may be newer than the {soname} of {}; rockpkg has only an estimate, so set `{key}` under [distros.<id>]",
                entry.path,
                listed(&perhaps)
            )));
        }
    }
    findings
}
