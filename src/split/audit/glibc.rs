//! No file may need a newer glibc than a selected distro has.

use super::{Finding, Subject};
use crate::model::{Entry, Glibc, wording};

pub fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let too_new = |entry: &Entry| {
        let needs =
            entry.elf()?.symbol_needs.iter().filter_map(|need| Some((Glibc::of_symbol_version(&need.version)?, need)));
        let (glibc, need) = needs.max_by_key(|(glibc, _)| *glibc)?;
        let too_old: Vec<String> = subject
            .distros
            .iter()
            .filter(|distro| distro.glibc < glibc)
            .map(|d| format!("{} ({})", d.id, d.glibc))
            .collect();
        let symbol = need.symbol.as_ref().map(|symbol| format!("{symbol}@")).unwrap_or_default();
        let problem = format!(
            "`{}` needs {symbol}{}, newer than the glibc of {}",
            entry.path,
            need.version,
            wording::list(&too_old, ", ")
        );
        (!too_old.is_empty()).then(|| {
            Finding::error(
                problem,
                "give those distros a `root` with an older glibc, or leave them out with `--distro`",
            )
        })
    };
    subject.tree.files.iter().filter_map(too_new).collect()
}
