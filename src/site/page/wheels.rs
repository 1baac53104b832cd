//! The offers of wheels.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::offer::{Built, Gpus, Offer, Product, RecipeParts};
use crate::model::{Part, wording};
use crate::repo::IndexEntry;

type Names<'a> = BTreeSet<&'a str>;

/// The wheels of one version.
pub struct Wheels<'a> {
    wheels: Vec<Built<'a>>,
    recipes: Vec<RecipeParts<'a>>,
    top: &'a str,
    /// The top wheel's extras, those with the most wheels first.
    extras: Vec<(&'a str, Names<'a>)>,
}

/// Each wheel that this one requires, with the extra for which it does.
fn requirements(wheel: Built<'_>) -> impl Iterator<Item = (&str, Option<&str>)> {
    let metadata = if let IndexEntry::Wheel(metadata) = &wheel.record.index_entry { metadata.as_str() } else { "" };
    metadata.lines().take_while(|line| !line.is_empty()).filter_map(|line| {
        let (name, rest) = line.strip_prefix("Requires-Dist: ")?.split_once("==")?;
        Some((name, rest.split('"').nth(1)))
    })
}

fn needs(wheel: Built<'_>) -> Names<'_> {
    requirements(wheel).map(|(name, _)| name).collect()
}

fn names<'a>(wheels: impl IntoIterator<Item = Built<'a>>) -> Names<'a> {
    wheels.into_iter().map(Built::name).collect()
}

impl<'a> Wheels<'a> {
    pub fn new(wheels: Vec<Built<'a>>, main_product: &str) -> Self {
        let top = wheels.iter().copied().find(|wheel| wheel.details.recipe.is_none());
        // pip would read any other sign as part of a requirement, such as an address to install from.
        let is_word = |extra: &&str| extra.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let mut extras = BTreeMap::<_, Names<'_>>::new();
        for (name, extra) in top.into_iter().flat_map(requirements) {
            extra.filter(is_word).map(|extra| extras.entry(extra).or_default().insert(name));
        }
        let mut extras = Vec::from_iter(extras);
        // With one target, that target's extra has the same wheels as the one for all.
        extras.sort_by_key(|(extra, wheels)| (Reverse(wheels.len()), extra.ends_with("-all")));
        Self { recipes: RecipeParts::all(&wheels, main_product), top: top.map_or("", Built::name), extras, wheels }
    }

    pub fn offer(&self, gpus: Gpus) -> Offer {
        let fitting = names(self.wheels.iter().copied().filter(|wheel| gpus.takes(wheel.details.target)));
        let extras = self.extras.iter().filter(|(_, wheels)| wheels.is_subset(&fitting));
        let of_extras: Names<'_> = extras.flat_map(|(_, wheels)| wheels).copied().collect();
        let default = Product::by_default(self.spell(if of_extras.is_empty() { fitting.clone() } else { of_extras }));
        let products = self.recipes.iter().flat_map(|recipe| self.products(recipe, gpus));
        let others = fitting.into_iter().filter(|name| *name != self.top);
        Offer {
            products: [default].into_iter().chain(products).collect(),
            wheels: [self.top].into_iter().chain(others).map(String::from).collect(),
            sha256: None,
        }
    }

    fn products(&self, recipe: &RecipeParts<'a>, gpus: Gpus) -> Vec<Product> {
        let (whole, of_targets) = (recipe.part(Part::Whole), recipe.of_targets(gpus));
        let is_per_target = recipe.part(Part::Host).is_some() || !recipe.of_targets(Gpus::All).is_empty();
        let Some(main) = (if is_per_target { of_targets.first().copied() } else { whole }) else { return Vec::new() };
        let mut wanted = names(whole.into_iter().chain(of_targets));
        if main.details.is_meta && !is_per_target {
            wanted.extend(self.gpu_code_for(main, gpus));
        }
        let with = |dev: Built<'a>| recipe.product(dev, self.spell(&wanted | &names([dev])));
        let dev = recipe.part(Part::Dev).map(with);
        // A target's summary may name that target.
        let shown = if gpus == Gpus::All { whole.or(recipe.part(Part::Host)).unwrap_or(main) } else { main };
        [recipe.product(shown, self.spell(wanted))].into_iter().chain(dev).collect()
    }

    /// The wheel of a metapackage leaves the targets to others. Those are a target's own meta wheel, where one
    /// brings nothing else.
    fn gpu_code_for(&self, meta: Built<'a>, gpus: Gpus) -> Names<'a> {
        let shared = needs(meta);
        let recipes = self.recipes.iter().filter(|recipe| recipe.has_any(&shared));
        let mut wanted = names(recipes.flat_map(|recipe| recipe.of_targets(gpus)));
        let all = &shared | &wanted;
        for other in self.recipes.iter().flat_map(|recipe| recipe.of_targets(gpus)) {
            let needed = needs(other);
            if other.details.is_meta && needed.is_subset(&all) && !needed.is_disjoint(&wanted) {
                wanted = &wanted - &needed;
                wanted.insert(other.name());
            }
        }
        wanted
    }

    /// The requirements that install these wheels: by extras where it can be, and else by name.
    fn spell(&self, mut wanted: Names<'a>) -> Vec<String> {
        let mut extras = BTreeSet::new();
        for (extra, wheels) in &self.extras {
            if wheels.is_subset(&wanted) {
                wanted = &wanted - wheels;
                extras.insert(*extra);
            }
        }
        let top = (!extras.is_empty()).then(|| format!("{}[{}]", self.top, Vec::from_iter(extras).join(",")));
        let names = top.iter().map(String::as_str).chain(wanted);
        names.map(|name| wording::shell_word(&format!("{name}==@PORTABLE@"))).collect()
    }
}
