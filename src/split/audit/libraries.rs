//! Every library that a file loads must come from somewhere.

use super::{Finding, Subject};
use crate::model::{Distro, Format, wording};
use crate::split::libraries::runtime_deb;

pub fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (plan, split) = (subject.plan, subject.split);
    let needs = subject
        .payloads()
        .flat_map(|(_, payload)| &payload.outside)
        .filter(|(soname, _)| runtime_deb(soname).is_none());
    let mut findings = Vec::new();
    for (soname, need) in needs {
        // An rpm requires the soname itself, so it is enough that the library is known to exist.
        let is_provided = |distro: &Distro| {
            split.deb_of(plan, distro, soname).is_some()
                || distro.manager.format() == Format::Rpm && split.system.contains_key(soname)
        };
        let lacking: Vec<&String> =
            subject.distros.iter().filter(|distro| !is_provided(distro)).map(|distro| &distro.id).collect();
        if !lacking.is_empty() {
            findings.push(Finding::error(
                format!("`{}` needs {soname}, which nothing provides on {}", need.file, wording::some_of(lacking, 4)),
                format!("name its deb under [libraries] in arch-matrix.toml, or add an `external` with provides = [\"{soname}\"]"),
            ));
        }
    }
    findings
}
