//! Two packages may own one path only if they say that they exclude or replace each other.

use std::collections::{BTreeMap, HashMap};

use super::files::Paths;
use crate::inspect::Identity;
use crate::model::{Digest, VersionOrder, wording};
use crate::repo::{PackageRecord, Subrepo};

/// An identity has only the names of what it excludes, and a deb's only those with no version.
fn excludes(order: VersionOrder, one: &PackageRecord, other: &Identity) -> bool {
    let mut declared = one.built.iter().flat_map(|built| &built.excluded);
    one.identity.excludes(other)
        || declared.any(|excluded| excluded.name == other.name && excluded.admits(order, &other.version))
}

pub fn check(subrepo: &Subrepo, paths: &HashMap<Digest, Paths>) -> Vec<String> {
    let mut owners = HashMap::<&str, Vec<(&PackageRecord, &Option<String>)>>::new();
    let order = subrepo.kind.version_order();
    let mut shared = BTreeMap::<(String, String), Vec<&str>>::new();
    for record in subrepo.newest().into_iter().filter(|record| record.identity.arch != "src") {
        let package = &record.identity;
        for (path, content) in paths.get(&record.sha256).into_iter().flatten() {
            let earlier = owners.entry(path).or_default();
            let clashes = |(first, other_content): &&(&PackageRecord, &Option<String>)| {
                let other = &first.identity;
                other.name != package.name
                    // Upstream answers for these, and may settle it with a diversion.
                    && !(record.is_mirrored && first.is_mirrored)
                    && package.installs_beside(other)
                    && (content.is_none() || content != *other_content)
                    && !excludes(order, record, other)
                    && !excludes(order, first, package)
            };
            if let Some((other, _)) = earlier.iter().find(clashes) {
                shared.entry((other.identity.to_string(), package.to_string())).or_default().push(path);
            }
            earlier.push((record, content));
        }
    }
    shared
        .into_iter()
        .map(|((one, other), paths)| format!("{one} and {other} both own {}", wording::some_of(paths, 3)))
        .collect()
}
