//! What the page knows of one subrepo: its offers, series by series, and its table of packages.
//! The page's script reads these field names. Each number is a position in one of the `Tables`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::offer::{Built, Gpus, Offer, Product, ProductKind};
use super::packages::{Packages, Relations};
use super::table::{Table, runs};
use super::wheels::Wheels;
use crate::model::{Format, PackageName, Target, Version, VersionOrder};
use crate::repo::{ImageSummary, PackageRecord, Subrepo, SubrepoKind};

#[derive(Default, Serialize)]
pub struct Tables {
    pub offers: Table<Offer>,
    relations: Table<Relations>,
    /// The spelling of debs and rpms, and that of tarballs, wheels and images.
    pub versions: Table<(String, String)>,
    names: Table<RowName>,
    /// Name, version and size.
    rows: Table<(usize, usize, u64)>,
}

/// Name, summary, target, and the parts of the path between which the version stands.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct RowName(String, String, Option<Target>, Vec<String>);

#[derive(Serialize)]
pub struct Listing {
    /// The newest first.
    pub series: Vec<Series>,
    /// Runs of rows.
    rows: Vec<(usize, usize)>,
}

#[derive(Serialize)]
pub struct Series {
    /// Empty where we built nothing.
    pub name: String,
    /// What its packages' names start with.
    pub product: String,
    relations: usize,
    pub installs: Vec<Install>,
}

/// The version and the offer for some GPUs.
#[derive(Clone, Copy, Serialize)]
pub struct Install(pub Gpus, pub usize, pub usize);

impl Tables {
    pub fn listing(&mut self, subrepo: &Subrepo, main_product: &str) -> Listing {
        let (order, is_distro) = (subrepo.kind.version_order(), subrepo.kind.manager().is_some());
        // Only debs and rpms have their series in their names.
        let newest = if is_distro { subrepo.newest() } else { newest_of_each_series(subrepo) };
        let mut by_series = BTreeMap::<&str, Vec<Built<'_>>>::new();
        for package in newest.iter().filter_map(|record| Built::of(record)) {
            // These two go into commands as they are.
            let is_plain = |word: &String| PackageName::checked_word(word, "").is_ok_and(|plain| plain == *word);
            let has_plain_words = is_plain(&package.details.product) && is_plain(&package.details.series);
            if has_plain_words && (package.details.recipe.is_some() || !is_distro) {
                by_series.entry(&package.details.series).or_default().push(package);
            }
        }
        let mut series: Vec<Series> =
            by_series.iter().map(|(name, packages)| self.series(subrepo, name, packages, main_product)).collect();
        series.retain(|series| !series.installs.is_empty());
        series.sort_by(|a, b| order.compare(&b.name, &a.name));
        if series.is_empty() && is_distro && !newest.is_empty() {
            let offer = Offer { products: vec![Product::by_default(vec!["PACKAGE".into()])], ..Offer::default() };
            let (installs, relations) = (vec![self.install(Gpus::Any, "", offer)], Relations::default());
            series.push(Series {
                name: String::new(),
                product: String::new(),
                relations: self.relations.add(relations),
                installs,
            });
        }
        Listing { series, rows: runs(newest.iter().map(|record| self.row(record, is_distro)).collect()) }
    }

    fn series(&mut self, subrepo: &Subrepo, name: &str, packages: &[Built<'_>], main_product: &str) -> Series {
        let (order, mut relations) = (subrepo.kind.version_order(), Relations::default());
        let offers: Vec<(Gpus, &str, Offer)> = match subrepo.kind {
            SubrepoKind::Distro(_) => {
                let all = Packages::new(order, packages, main_product);
                relations = all.relations();
                versions(order, packages, Built::release)
                    .map(|(gpus, version)| (gpus, version, all.offer(gpus, version)))
                    .collect()
            }
            SubrepoKind::Portable(Format::Wheel) => {
                let mut by_version = BTreeMap::new();
                let offer = |(gpus, version): (Gpus, _)| {
                    let wheels = subrepo.indexed().filter_map(|record| Built::of(record));
                    let read =
                        || Wheels::new(wheels.filter(|wheel| wheel.version() == version).collect(), main_product);
                    (gpus, version, by_version.entry(version).or_insert_with(read).offer(gpus))
                };
                versions(order, packages, Built::version).map(offer).collect()
            }
            SubrepoKind::Portable(Format::Image) => image_offers(subrepo, name),
            _ => {
                packages.iter().map(|tarball| (gpus_of(*tarball), tarball.version(), tarball_offer(*tarball))).collect()
            }
        };
        let offers = offers.into_iter().filter(|(_, _, offer)| !offer.products.is_empty());
        let mut installs: Vec<Install> =
            offers.map(|(gpus, version, offer)| self.install(gpus, version, offer)).collect();
        installs.sort_by_key(|install| install.0);
        let products = || packages.iter().map(|package| package.details.product.as_str());
        let product = products().find(|product| *product == main_product).or(products().next()).unwrap_or_default();
        Series { name: name.into(), product: product.into(), relations: self.relations.add(relations), installs }
    }

    fn install(&mut self, gpus: Gpus, version: &str, offer: Offer) -> Install {
        let offer = if let Gpus::One(target) = gpus { offer.for_any_target(target) } else { offer };
        Install(gpus, self.version(version), self.offers.add(offer))
    }

    fn version(&mut self, native: &str) -> usize {
        let portable = Version::from_native(native).map(|version| version.portable());
        self.versions.add((native.into(), portable.unwrap_or_default()))
    }

    fn row(&mut self, record: &PackageRecord, is_distro: bool) -> usize {
        let summary = record.built.as_ref().map_or_else(String::new, |built| match &built.recipe_version {
            Some(version) => format!("{} · upstream version {version}", built.summary),
            None => built.summary.clone(),
        });
        let version = self.version(&record.identity.version);
        let (native, portable) = &self.versions[version];
        let path = record.path.split(if is_distro { native } else { portable }).map(String::from).collect();
        let name = self.names.add(RowName(record.identity.name.clone(), summary, record.target(), path));
        self.rows.add((name, version, ImageSummary::of(record).map_or(record.size, |image| image.size)))
    }
}

fn newest_of_each_series(subrepo: &Subrepo) -> Vec<&PackageRecord> {
    let (order, mut newest) = (subrepo.kind.version_order(), BTreeMap::new());
    for record in subrepo.indexed().map(AsRef::<PackageRecord>::as_ref) {
        let series = record.built.as_ref().map(|built| &built.series);
        let known = newest.entry((&record.identity.name, series)).or_insert(record);
        *known = std::cmp::max_by(*known, record, |a, b| order.compare(&a.identity.version, &b.identity.version));
    }
    newest.into_values().collect()
}

/// The newest version of each target, and of all if there are several. Packages with no target are for any GPU
/// only where there are no others.
fn versions<'a>(
    order: VersionOrder,
    packages: &[Built<'a>],
    version_of: fn(Built<'a>) -> &'a str,
) -> impl Iterator<Item = (Gpus, &'a str)> {
    let mut versions = BTreeMap::new();
    for package in packages {
        let known = versions.entry(package.details.target.map_or(Gpus::Any, Gpus::One)).or_insert(version_of(*package));
        *known = std::cmp::max_by(*known, version_of(*package), |a, b| order.compare(a, b));
    }
    if versions.len() > 1 {
        versions.remove(&Gpus::Any);
    }
    let newest = versions.values().copied().max_by(|a, b| order.compare(a, b)).filter(|_| versions.len() > 1);
    versions.into_iter().chain(newest.map(|version| (Gpus::All, version)))
}

/// Of a file that holds the whole prefix.
fn gpus_of(whole: Built<'_>) -> Gpus {
    whole.details.target.map_or(Gpus::All, Gpus::One)
}

fn tarball_offer(tarball: Built<'_>) -> Offer {
    let products = vec![Product::by_default(vec![tarball.record.path.clone()])];
    Offer { products, sha256: Some(tarball.record.sha256), ..Offer::default() }
}

/// An offer for each target and for all, in which each image is a product.
fn image_offers<'a>(subrepo: &'a Subrepo, series: &str) -> Vec<(Gpus, &'a str, Offer)> {
    let mut offers = BTreeMap::<Gpus, (&str, Vec<Product>)>::new();
    // The newest comes first.
    for image in subrepo.tagged_images().into_iter().filter(|image| image.is_newest) {
        let Some(built) = Built::of(image.record).filter(|built| built.details.series == series) else { continue };
        let (newest, products) = offers.entry(gpus_of(built)).or_insert((built.version(), Vec::new()));
        products.push(Product {
            id: image.name.into(),
            kind: ProductKind::Image,
            summary: format!("It holds the packages for {}.", image.entry.distro),
            names: vec![image.version_tag.into()],
            version: (built.version() != *newest).then(|| built.version().into()),
            beside: None,
        });
    }
    let offer = |(gpus, (version, products))| (gpus, version, Offer { products, ..Offer::default() });
    offers.into_iter().map(offer).collect()
}
