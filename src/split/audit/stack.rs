//! A library may not need an executable stack where `dlopen` refuses that.

use super::input::{AuditInput, Finding};
use crate::model::{Elf, Entry, Glibc, wording};

const REMEDY: &str =
    "link it with -Wl,-z,noexecstack; the usual cause is an assembly file with no .note.GNU-stack section";

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let limit = Glibc::NO_EXECUTABLE_STACK;
    let refusing = input.distros.iter().filter(|distro| distro.glibc >= limit);
    let refusing = wording::list(refusing.map(|distro| format!("{} ({})", distro.id, distro.glibc)), ", ");
    let finding = |(entry, _): (&Entry, &Elf)| {
        let problem = format!("`{}` needs an executable stack, so `dlopen` refuses it", entry.path);
        match refusing.is_empty() {
            true => Finding::warning(format!("{problem} from glibc {limit} on")),
            false => Finding::error(format!("{problem} with the glibc of {refusing}"), REMEDY),
        }
    };
    input.tree.elf_files().filter(|(_, elf)| elf.needs_executable_stack && !elf.is_program).map(finding).collect()
}
