//! What `plan` and `build` report about a plan.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::build_plan::Plan;
use super::images::PlannedImage;
use super::packages::PlannedPackage;
use crate::model::{Channel, DevSuffix, Format, PackageName, Target};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Overview {
    pub product: String,
    pub version: String,
    pub channel: Channel,
    pub prefix: String,
    pub notice: Option<String>,
    pub targets: BTreeSet<Target>,
    pub distros: Vec<String>,
    /// The recipes that were not selected.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<String>,
}

impl From<&Plan<'_>> for Overview {
    fn from(plan: &Plan<'_>) -> Self {
        Self {
            product: plan.matrix.name.clone(),
            version: plan.version.native(),
            channel: plan.channel,
            prefix: plan.prefix.clone(),
            notice: plan.matrix.notice.clone(),
            targets: plan.targets(),
            distros: plan.columns.iter().map(|column| column.distro.id.clone()).collect(),
            left_out: plan.left_out.clone(),
        }
    }
}

/// A package with its declared dependencies. Those on libraries are known only once it is built.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PackageReport {
    pub name: String,
    pub rpm_name: String,
    pub recipe: String,
    pub target: Option<Target>,
    pub meta: bool,
    pub depends: BTreeSet<String>,
    pub external: Vec<String>,
    pub distros: Vec<String>,
}

impl PackageReport {
    pub fn of_all(plan: &Plan<'_>) -> Vec<Self> {
        let mut packages = BTreeMap::<&PackageName, Self>::new();
        for column in &plan.columns {
            for planned in &column.packages {
                let package = packages.entry(&planned.name).or_insert_with(|| Self::of(plan, planned));
                package.depends.extend(planned.depends.iter().map(|name| plan.package_name(name, DevSuffix::Dev)));
                package.distros.push(column.distro.id.clone());
            }
        }
        packages.into_values().collect()
    }

    fn of(plan: &Plan<'_>, planned: &PlannedPackage) -> Self {
        let external =
            planned.external.iter().filter_map(|other| other.dependency(Format::Deb).or(other.dependency(Format::Rpm)));
        Self {
            name: plan.package_name(&planned.name, DevSuffix::Dev),
            rpm_name: plan.package_name(&planned.name, DevSuffix::Devel),
            recipe: planned.name.recipe.clone(),
            target: planned.name.part.target(),
            meta: planned.is_meta,
            depends: BTreeSet::new(),
            external: external.map(|dependency| dependency.to_string()).collect(),
            distros: Vec::new(),
        }
    }
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ImageReport {
    pub name: String,
    /// "scratch", a root's name, or an image without its registry.
    pub base: String,
    pub distro: String,
    pub recipes: BTreeSet<String>,
    pub tags: Vec<String>,
}

impl ImageReport {
    pub fn of_all(plan: &Plan<'_>) -> Vec<Self> {
        let report = |image: &PlannedImage<'_>| {
            let suffixes =
                image.targets().map(Some).chain(image.has_every_target().then_some(None)).map(Target::name_or_all);
            Self {
                name: image.wanted.name.clone(),
                base: image.wanted.base_name.clone(),
                distro: image.column.distro.id.clone(),
                recipes: image.named.values().flatten().map(|name| name.recipe.clone()).collect(),
                tags: suffixes.map(|suffix| format!("{}-{suffix}", plan.version.portable())).collect(),
            }
        };
        plan.images.iter().map(report).collect()
    }
}
