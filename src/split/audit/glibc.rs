//! No file may need a newer glibc than a selected distro has.

use super::input::{AuditInput, Finding};
use crate::model::{Elf, Entry, Glibc, SymbolNeed, wording};

const OLDER_ROOT: &str = "give those distros a `root` with an older glibc, or leave them out with `--distro`";
const WITHOUT_MARK: &str = "the linker adds this need for `-mtls-dialect=gnu2` and for `-z mark-plt`; build without those, or in a `root` with an older glibc. Some updates of older releases have the version too";

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let too_new = |(entry, elf): (&Entry, &Elf)| {
        let needs = elf.symbol_needs.iter().filter_map(|need| Some((Glibc::of_symbol_version(&need.version)?, need)));
        let (glibc, need) = needs.max_by_key(|(glibc, _)| *glibc)?;
        let too_old: Vec<String> = input
            .distros
            .iter()
            .filter(|distro| distro.glibc < glibc)
            .map(|d| format!("{} ({})", d.id, d.glibc))
            .collect();
        let problem =
            format!("`{}` needs {need}, newer than the glibc of {}", entry.path, wording::list(&too_old, ", "));
        let remedy = if Glibc::is_backported(&need.version) { WITHOUT_MARK } else { OLDER_ROOT };
        (!too_old.is_empty()).then(|| Finding::error(problem, remedy))
    };
    let unknown = |(entry, elf): (&Entry, &Elf)| {
        let is_unknown = |need: &&SymbolNeed| {
            need.version.starts_with("GLIBC_ABI_") && Glibc::of_symbol_version(&need.version).is_none()
        };
        let need = elf.symbol_needs.iter().find(is_unknown)?;
        let problem = format!("`{}` needs {need}, which no glibc that rockpkg knows has", entry.path);
        Some(Finding::error(problem, "build it in a `root` with an older glibc, or use a newer rockpkg"))
    };
    input.tree.elf_files().flat_map(|file| [too_new(file), unknown(file)]).flatten().collect()
}
