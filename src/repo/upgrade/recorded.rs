//! What a package that is made again may take from the repository's record of it.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Constraint, Dependency, NamePattern, PackageName, Part, Relation, Takeover, Version, VersionOrder};
use crate::pack::{Artifact, add_transitional, package_format};
use crate::plan::Plan;
use crate::repo::state::{BuiltDetails, PackageRecord};
use crate::split::alternatives;

/// Gives each artifact what its record says it took over, and adds the transitional debs that follow from that.
/// One that the release has kept gets its earlier version. Each record comes with the name of its subrepo.
///
/// The record is the publisher's word. So whatever could remove or overwrite anything but the product's own older
/// packages, and what the recipe names, is left out, and the published package then differs from ours.
pub fn take_recorded<'r>(
    plan: &Plan<'_>,
    artifacts: &mut Vec<Artifact>,
    records: impl IntoIterator<Item = (&'r str, &'r PackageRecord)>,
) {
    let built = records.into_iter().filter_map(|(subrepo, record)| {
        let version = Version::from_native(&record.identity.version)?;
        let is_of_release =
            record.is_in_release(&plan.version.native()) && version.product.series() == plan.version.product.series();
        is_of_release.then_some(((subrepo, record.identity.name.as_str()), (version, record.built.as_ref()?)))
    });
    let records: HashMap<(&str, &str), (Version, &BuiltDetails)> = built.collect();
    let record_of = |artifact: &Artifact| records.get(&(&*artifact.subrepo, &*artifact.package.name)).copied();
    for artifact in artifacts.iter_mut().filter(|artifact| artifact.manager.is_some()) {
        if let Some((version, built)) = record_of(artifact).filter(|(_, built)| !built.takeover.is_empty()) {
            artifact.package.takeover = harmless(plan, artifact, version, &built.takeover);
        }
    }
    add_transitional(artifacts);
    for artifact in artifacts {
        let (Some((version, built)), package) = (record_of(artifact), &mut artifact.package) else { continue };
        let is_older = |pin: &str| {
            Version::from_native(pin).is_some_and(|pin| pin.product.series() == version.product.series())
                && VersionOrder::Dpkg.compare(pin, &version.native()).is_lt()
        };
        (package.version, package.file_time) = (version, plan.file_time_of(version));
        package.older_pins = built.older_pins.clone();
        package.older_pins.retain(|_, pin| is_older(pin));
    }
}

fn harmless(
    plan: &Plan<'_>,
    Artifact { package, recipe, .. }: &Artifact,
    version: Version,
    recorded: &Takeover,
) -> Takeover {
    let (product, series, own_version) = (&plan.matrix.name, version.product.series(), version.native());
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
