//! Finds the unmet dependencies that this repository is responsible for.

use std::collections::{BTreeSet, HashSet};

use super::indexed::broken_exact_depends;
use super::provides::ProvidesIndex;
use crate::model::{Dependency, wording};
use crate::repo::state::Subrepo;

/// Adds to `outside` what is left to other repositories.
pub fn unmet_dependencies(subrepo: &Subrepo, outside: &mut BTreeSet<String>) -> BTreeSet<String> {
    let order = subrepo.kind.version_order();
    let provides = ProvidesIndex::new(order, subrepo.indexed().map(|record| &record.identity));
    let names: HashSet<&str> = subrepo.ever_published().map(|(name, _)| name).collect();
    let mut problems = BTreeSet::new();
    let mut unmet = HashSet::new();
    for record in subrepo.indexed().filter(|record| record.identity.arch != "src") {
        let user = &record.identity;
        // An exact dependency on a package's own version names a sibling from the same build.
        let is_ours = |wanted: &Dependency| {
            names.contains(wanted.name.as_str())
                || record.pins_older(&wanted.name)
                || wanted.is_exact() && wanted.admits(order, &user.version)
        };
        for choices in user.depends.iter().filter(|choices| !provides.meets(user, choices)) {
            if !record.is_mirrored && choices.iter().all(is_ours) {
                unmet.extend(choices.iter().map(std::ptr::from_ref));
                problems.insert(format!("{user} needs {}, which is missing", wording::list(choices, " or ")));
            } else {
                outside.insert(wording::list(choices.iter().map(|wanted| &wanted.name), " | "));
            }
        }
    }
    let outdated = broken_exact_depends(subrepo)
        .into_iter()
        .filter(|broken| !unmet.contains(&std::ptr::from_ref(broken.dependency)));
    problems.extend(outdated.map(|broken| match broken.dependency.is_exact() {
        true => format!("{broken}, but apt would take a newer version of that"),
        false => format!("{broken}, and there is no newer version of that"),
    }));
    problems
}
