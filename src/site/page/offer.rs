//! What a visitor can install from one series of a subrepo. The page's script reads these field names.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::{Digest, Part, Target};
use crate::repo::{BuiltDetails, PackageRecord};

/// The id of what is installed unless the visitor picks a product.
pub const DEFAULT: &str = "default";

/// Which GPUs an offer is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Gpus {
    One(Target),
    /// Every target that has an offer of its own.
    All,
    /// It has no GPU code.
    Any,
}

impl Gpus {
    pub fn takes(self, target: Option<Target>) -> bool {
        target.is_none_or(|target| self == Self::All || self == Self::One(target))
    }
}

impl From<Gpus> for &str {
    fn from(gpus: Gpus) -> Self {
        match gpus {
            Gpus::One(target) => target.name(),
            Gpus::All => "all",
            Gpus::Any => "any",
        }
    }
}

/// It names no version where it can, so that most versions share one.
#[derive(Default, PartialEq, Eq, Hash, Serialize)]
pub struct Offer {
    pub products: Vec<Product>,
    /// Of wheels: the one that has the extras, then every other, for pip to uninstall.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wheels: Vec<String>,
    /// Of a tarball.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
}

/// Stands for the target in an offer for one. No summary can hold it.
pub const TARGET: &str = "\t";

impl Offer {
    /// Takes the target out of its words, so that the targets share it.
    pub fn for_any_target(mut self, target: Target) -> Self {
        let of_products = self.products.iter_mut().flat_map(|one| one.names.iter_mut().chain([&mut one.summary]));
        of_products.chain(&mut self.wheels).for_each(|words| *words = words.replace(target.name(), TARGET));
        self
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProductKind {
    #[default]
    Default,
    Meta,
    Main,
    Dev,
    Image,
}

/// One recipe, its development files, or an image.
#[derive(Default, PartialEq, Eq, Hash, Serialize)]
pub struct Product {
    pub id: String,
    pub kind: ProductKind,
    pub summary: String,
    /// What its command names, as words of a shell: packages, requirements, a tarball or a tag.
    pub names: Vec<String>,
    /// Only where that is not the offer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// If it is the same for every target: its name without a series, and the package to install beside another product.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beside: Option<(String, String)>,
}

impl Product {
    pub fn by_default(names: Vec<String>) -> Self {
        Self { id: DEFAULT.into(), names, ..Self::default() }
    }
}

/// A package that `rockpkg build` made.
#[derive(Clone, Copy)]
pub struct Built<'a> {
    pub record: &'a PackageRecord,
    pub details: &'a BuiltDetails,
}

impl<'a> Built<'a> {
    pub fn of(record: &'a PackageRecord) -> Option<Self> {
        Some(Self { record, details: record.built.as_ref()? })
    }

    pub fn name(self) -> &'a str {
        &self.record.identity.name
    }

    pub fn version(self) -> &'a str {
        &self.record.identity.version
    }

    /// The version of the last release that it is in.
    pub fn release(self) -> &'a str {
        self.record.last_release()
    }

    /// Records keep no part. `Part::Whole` also stands for a wheel that is a metapackage.
    fn part(self) -> Part {
        let noted = |part: &Part| self.details.summary.ends_with(part.summary_note());
        let parts = if self.details.is_meta { [Part::EveryTarget, Part::Newest] } else { [Part::Host, Part::Dev] };
        self.details.target.map(Part::Target).or_else(|| parts.into_iter().find(noted)).unwrap_or(Part::Whole)
    }
}

/// One recipe's packages, without those of debug symbols and those that only lead to a successor.
pub struct RecipeParts<'a> {
    id: String,
    parts: BTreeMap<Part, Built<'a>>,
}

impl<'a> RecipeParts<'a> {
    /// The recipes of any other product than `main_product` have that product's name in their ids.
    pub fn all(packages: &[Built<'a>], main_product: &str) -> Vec<Self> {
        let mut recipes = BTreeMap::<String, BTreeMap<_, _>>::new();
        for &package in packages {
            let BuiltDetails { product, recipe: Some(recipe), debug: None, takeover, .. } = package.details else {
                continue;
            };
            if !takeover.is_transitional {
                let id = if product == main_product { recipe.clone() } else { format!("{product}-{recipe}") };
                recipes.entry(id).or_default().insert(package.part(), package);
            }
        }
        recipes.into_iter().map(|(id, parts)| Self { id, parts }).collect()
    }

    pub fn part(&self, part: Part) -> Option<Built<'a>> {
        self.parts.get(&part).copied()
    }

    pub fn of_targets(&self, gpus: Gpus) -> Vec<Built<'a>> {
        let is_taken = |part: Part| part.target().is_some() && gpus.takes(part.target());
        self.parts.iter().filter(|(part, _)| is_taken(**part)).map(|(_, package)| *package).collect()
    }

    pub fn has_any(&self, names: &BTreeSet<&str>) -> bool {
        self.parts.values().any(|package| names.contains(package.name()))
    }

    /// The product that `package` stands for.
    pub fn product(&self, package: Built<'_>, names: Vec<String>) -> Product {
        let (part, summary) = (package.part(), &package.details.summary);
        let summary = match part {
            Part::Target(target) => summary.strip_suffix(&format!(" ({target})")),
            Part::Dev => None,
            _ => summary.strip_suffix(part.summary_note()),
        };
        let (id, kind) = match part {
            Part::Dev => (format!("{}:dev", self.id), ProductKind::Dev),
            _ if self.parts.values().all(|package| package.details.is_meta) => (self.id.clone(), ProductKind::Meta),
            _ => (self.id.clone(), ProductKind::Main),
        };
        // A recipe may have the name of the default.
        let id = if id == DEFAULT { format!("{id}:main") } else { id };
        Product { id, kind, summary: summary.unwrap_or(&package.details.summary).into(), names, ..Product::default() }
    }
}
