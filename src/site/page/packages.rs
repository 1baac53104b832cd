//! The offers of debs and rpms.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::offer::{Built, Gpus, Offer, Product, RecipeParts};
use crate::model::{Part, VersionOrder};
use crate::repo::{Exclusions, PackageRecord, ProvidesIndex};
use crate::site::instructions::names_to_install;

/// With these the script finds what a choice pulls in. It reads these field names.
#[derive(Default, PartialEq, Eq, Hash, Serialize)]
pub struct Relations {
    needs: BTreeMap<String, Vec<String>>,
    /// Each package's debug packages.
    debug: BTreeMap<String, Vec<String>>,
    /// Pairs that cannot be installed together.
    excluded: Vec<(String, String)>,
}

/// The newest packages of one series.
pub struct Packages<'a> {
    order: VersionOrder,
    packages: &'a [Built<'a>],
    recipes: Vec<RecipeParts<'a>>,
}

impl<'a> Packages<'a> {
    pub fn new(order: VersionOrder, packages: &'a [Built<'a>], main_product: &str) -> Self {
        Self { order, packages, recipes: RecipeParts::all(packages, main_product) }
    }

    fn with_exclusions<T>(&self, job: impl FnOnce(&Exclusions<'_, '_>) -> T) -> T {
        let records: Vec<&PackageRecord> = self.packages.iter().map(|package| package.record).collect();
        let provides = ProvidesIndex::new(self.order, records.iter().map(|record| &record.identity));
        job(&Exclusions::new(&records, &provides))
    }

    pub fn relations(&self) -> Relations {
        let names: BTreeSet<&str> = self.packages.iter().map(|package| package.name()).collect();
        let owned = |&(one, other): &(&str, &str)| (one.to_owned(), other.to_owned());
        let excluded = self.with_exclusions(|exclusions| exclusions.pairs().iter().map(owned).collect());
        let mut relations = Relations { excluded, ..Relations::default() };
        for package in self.packages {
            if let Some(debug) = &package.details.debug {
                relations.debug.entry(debug.of.clone()).or_default().push(package.name().into());
                continue;
            }
            let needed = package.record.identity.depends.iter().flatten().map(|needed| &needed.name);
            for name in needed.filter(|name| names.contains(name.as_str())) {
                relations.needs.entry(package.name().into()).or_default().push(name.clone());
            }
        }
        relations
    }

    pub fn offer(&self, gpus: Gpus, version: &str) -> Offer {
        let mut names = if gpus == Gpus::All { self.default_for_all(version) } else { self.default(gpus, version) };
        names.sort_by_key(String::len);
        let default = (!names.is_empty()).then(|| Product::by_default(names));
        let products = self.recipes.iter().flat_map(|recipe| products(recipe, gpus, version));
        Offer { products: default.into_iter().chain(products).collect(), ..Offer::default() }
    }

    /// Packages of an older version are left out, since their recipes may be gone.
    fn default(&self, gpus: Gpus, version: &str) -> Vec<String> {
        let fits = |package: &&Built<'_>| {
            gpus.takes(package.details.target) && self.order.compare(package.release(), version).is_ge()
        };
        let records: Vec<&PackageRecord> = self.packages.iter().filter(fits).map(|package| package.record).collect();
        names_to_install(self.order, &records, if let Gpus::One(target) = gpus { Some(target) } else { None })
    }

    /// What each target would install, by the names that stand for every target.
    fn default_for_all(&self, version: &str) -> Vec<String> {
        let current = self.packages.iter().filter(|package| package.release() == version);
        let targets: BTreeSet<_> = current.filter_map(|package| package.details.target).collect();
        let mut names: BTreeSet<String> =
            targets.into_iter().flat_map(|target| self.default(Gpus::One(target), version)).collect();
        for recipe in &self.recipes {
            let Some(every) = recipe.part(Part::EveryTarget) else { continue };
            if recipe.of_targets(Gpus::All).iter().filter(|package| names.remove(package.name())).count() > 0 {
                names.insert(every.name().into());
                recipe.part(Part::Host).map(|host| names.remove(host.name()));
            }
        }
        let positions = (0..self.packages.len()).filter(|&at| names.contains(self.packages[at].name()));
        let sets = self.with_exclusions(|exclusions| exclusions.installable_sets(&Vec::from_iter(positions)));
        sets.into_iter().next().into_iter().flatten().map(|at| self.packages[at].name().into()).collect()
    }
}

/// A recipe's main product and its development files, if it is published for these GPUs.
fn products(recipe: &RecipeParts<'_>, gpus: Gpus, version: &str) -> Vec<Product> {
    let (whole, every) = (recipe.part(Part::Whole), recipe.part(Part::EveryTarget).filter(|_| gpus == Gpus::All));
    let of_targets = every.map_or_else(|| recipe.of_targets(gpus), |every| vec![every]);
    // A recipe that has become per-target, or has ceased to be, has both.
    let whole = whole.filter(|whole| of_targets.is_empty() || whole.release() == version);
    let main = whole.map_or(of_targets, |whole| vec![whole]);
    let Some(&first) = main.first() else { return Vec::new() };
    let product = |package: Built<'_>, names: &[Built<'_>]| Product {
        version: (package.version() != version).then(|| package.version().into()),
        ..recipe.product(package, names.iter().map(|package| package.name().into()).collect())
    };
    let beside = whole.map(|whole| {
        let name = format!("{}-{}", whole.details.product, whole.details.recipe.as_deref().unwrap_or_default());
        (name, recipe.part(Part::Newest).unwrap_or(whole).name().into())
    });
    // Development files pull in no GPU code.
    let gpu_code = if whole.is_some() { &[] } else { &main[..] };
    let dev = recipe.part(Part::Dev).map(|dev| product(dev, &[&[dev], gpu_code].concat()));
    [Product { beside, ..product(first, &main) }].into_iter().chain(dev).collect()
}
