//! What a package that is made again may take from the repository's record of it.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Constraint, Dependency, NamePattern, PackageName, Part, Relation, Takeover, Version, VersionOrder};
use crate::pack::{Artifact, add_transitional, package_format};
use crate::plan::Plan;
use crate::repo::state::PackageRecord;
use crate::split::alternatives;

/// Gives each artifact what its record says it took over, and adds the transitional debs that follow from that.
/// Each record comes with the name of its subrepo.
///
/// The record is the publisher's word. So whatever could remove or overwrite anything but the product's own older
/// packages, and what the recipe names, is left out, and the published package then differs from ours.
pub fn take_recorded<'r>(
    plan: &Plan<'_>,
    artifacts: &mut Vec<Artifact>,
    records: impl IntoIterator<Item = (&'r str, &'r PackageRecord)>,
) {
    let records: HashMap<(&str, &str), &PackageRecord> =
        records.into_iter().map(|(subrepo, record)| ((subrepo, record.path.as_str()), record)).collect();
    for artifact in artifacts.iter_mut().filter(|artifact| artifact.manager.is_some()) {
        let path = artifact.path(plan.matrix);
        let recorded = records.get(&(&*artifact.subrepo, &*path)).and_then(|record| record.takeover());
        if let Some(takeover) = recorded.filter(|all| !all.is_empty()).map(|all| harmless(plan, artifact, all)) {
            artifact.package.takeover = takeover;
        }
    }
    add_transitional(artifacts);
}

fn harmless(plan: &Plan<'_>, Artifact { package, recipe, .. }: &Artifact, recorded: &Takeover) -> Takeover {
    let (product, series, own_version) = (&plan.matrix.name, plan.version.product.series(), plan.version.native());
    let is_products = |name: &str| {
        let has_any_series = plan.matrix.package_names.starts_with_series()
            && name.strip_prefix(product.as_str()).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        Dependency::is_deb_name(name) && (has_any_series || NamePattern::could_spell(name, product, &series))
    };
    let is_older = |other: &&Dependency| {
        let Some(Constraint(relation, version)) = &other.version else { return false };
        let order = VersionOrder::Dpkg.compare(version, &own_version);
        let is_below = *relation == Relation::Below && order.is_le() || *relation == Relation::AtMost && order.is_lt();
        is_below && Version::from_native(version).is_some() && is_products(&other.name)
    };
    let dev = package_format(package.format).dev_suffix();
    let made = plan.every_name(dev);
    let newest = recipe.as_ref().map(|recipe| plan.package_name(&PackageName::new(recipe, Part::Newest), dev));
    let is_newest = newest.as_ref() == Some(&package.name);
    let is_gone = |name: &str| is_products(name) && (name.contains(&series) || is_newest) && !made.contains(name);
    // Only such a package can have had a path in common with another series.
    let meets_other_series = !plan.prefix.contains(&series)
        || package.absolute_paths().any(|(path, _)| !path.starts_with(&format!("{}/", plan.prefix)));
    let is_of_other_series = |other: &&Dependency| meets_other_series && !made.contains(&other.name);
    let is_alternative = |name: &str| Dependency::is_deb_name(name) && alternatives::could_be_name(name, product);
    let own_stem = alternatives::stem(product, &series, "");
    let emptied =
        recorded.emptied.iter().filter(|(_, (stem, _))| Dependency::is_deb_name(stem) && stem.starts_with(&own_stem));
    let kept = |names: &BTreeSet<String>, fits: &dyn Fn(&str) -> bool| {
        names.iter().filter(|name| fits(name)).cloned().collect()
    };
    Takeover {
        breaks: recorded.breaks.iter().filter(is_older).cloned().collect(),
        evicts: recorded.evicts.iter().filter(is_older).filter(is_of_other_series).cloned().collect(),
        overwrites: kept(&recorded.overwrites, &is_products),
        foreign: kept(&recorded.foreign, &|word| package.relations.replaced_words.contains_key(word)),
        obsoletes: kept(&recorded.obsoletes, &is_gone),
        alternatives: kept(&recorded.alternatives, &is_alternative),
        emptied: emptied.map(|(name, alternatives)| (name.clone(), alternatives.clone())).collect(),
        config: &recorded.config & &package.config,
        is_transitional: false,
    }
}
