//! The system libraries that staged trees link to.

use std::collections::{BTreeMap, BTreeSet};

use super::record::{BuildInfo, StagedTree};
use crate::build::root::libraries::SystemLibraries;
use crate::build::root::{Roots, libraries};
use crate::model::Result;
use crate::workspace::{Root, RootKind};

/// The host is always inspected. For any other root, which may not be on this machine, what the builds
/// recorded is used if it is enough.
pub fn system_libraries(
    roots: Roots<'_>,
    root: &Root,
    sonames: &BTreeSet<String>,
    trees: &[&StagedTree],
) -> Result<SystemLibraries> {
    let is_recorded =
        |tree: &&StagedTree| tree.info.build_folder.is_some() || libraries::needed_by(&tree.files).is_disjoint(sonames);
    if sonames.is_empty() || !matches!(root.kind, RootKind::Host) && trees.iter().all(is_recorded) {
        let found: BTreeMap<_, _> = trees.iter().flat_map(|tree| tree.info.libraries.clone()).collect();
        let family = trees.iter().find_map(|tree| recorded_family(&tree.info));
        if family.is_some() || !sonames.iter().any(|soname| found.contains_key(soname)) {
            return Ok(SystemLibraries { family: family.unwrap_or_default(), sonames: found });
        }
    }
    let folder = roots.ready(root)?;
    Ok(SystemLibraries { family: libraries::family(&folder), sonames: libraries::find(&folder, sonames) })
}

/// Older records name no family, but the version of their glibc's deb shows it.
fn recorded_family(info: &BuildInfo) -> Option<String> {
    let of_libc = |version: &String| if version.contains("ubuntu") { "ubuntu" } else { "debian" }.into();
    info.root_family.clone().or_else(|| info.root_packages.get("libc6").map(of_libc))
}
