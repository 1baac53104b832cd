//! Which packages to suggest.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Target, VersionOrder};
use crate::repo::{BuiltDetails, Exclusions, PackageRecord, ProvidesIndex};

/// The packages of one version that a user with one target would install: the target's
/// metapackages, or if it has none, the packages that no other pulls in.
pub fn names_to_install(order: VersionOrder, records: &[&PackageRecord], target: Option<Target>) -> Vec<String> {
    let fitting = |is_wanted: &dyn Fn(&BuiltDetails) -> bool| -> Vec<&PackageRecord> {
        records.iter().copied().filter(|record| record.built.as_ref().is_some_and(is_wanted)).collect()
    };
    let mut chosen = fitting(&|built| {
        built.is_meta && !built.takeover.is_transitional && built.target.is_some() && built.target == target
    });
    if chosen.is_empty() {
        let mut all = fitting(&|built| {
            !built.is_meta && built.debug.is_none() && (built.target.is_none() || built.target == target)
        });
        // A recipe that is a metapackage. The package for a recipe's newest series needs only its own recipe's.
        let recipe_of = |record: &PackageRecord| record.built.as_ref().and_then(|built| built.recipe.clone());
        let recipes: BTreeMap<&String, _> =
            all.iter().map(|record| (&record.identity.name, recipe_of(record))).collect();
        let gathers = |record: &&PackageRecord| {
            let mut needed = record.identity.depends.iter().flatten().filter_map(|needed| recipes.get(&needed.name));
            needed.any(|recipe| *recipe != recipe_of(record))
        };
        let metas = fitting(&|built| built.is_meta && !built.takeover.is_transitional && built.target.is_none());
        let metas: Vec<_> = metas.into_iter().filter(gathers).collect();
        all.extend(metas);
        let needed: BTreeSet<&String> =
            all.iter().flat_map(|record| record.identity.depends.iter().flatten()).map(|needed| &needed.name).collect();
        chosen = all.iter().copied().filter(|record| !needed.contains(&record.identity.name)).collect();
    }
    installable_together(order, records, &chosen)
}

/// Of two that exclude each other, the one that says so stays, since it may be the other's replacement.
fn installable_together(order: VersionOrder, records: &[&PackageRecord], chosen: &[&PackageRecord]) -> Vec<String> {
    let provides = ProvidesIndex::new(order, records.iter().map(|record| &record.identity));
    let (exclusions, name) = (Exclusions::new(records, &provides), |at: usize| records[at].identity.name.as_str());
    let position = |wanted: &&PackageRecord| records.iter().position(|record| record.path == wanted.path);
    let (mut positions, excluded) = (Vec::from_iter(chosen.iter().filter_map(position)), exclusions.excluded());
    positions.sort_by_cached_key(|&at| provides.closure([at]).into_iter().any(|at| excluded.contains(name(at))));
    let first = exclusions.installable_sets(&positions).into_iter().next().unwrap_or_default();
    first.into_iter().map(|at| name(at).to_owned()).collect()
}
