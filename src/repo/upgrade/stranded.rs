//! Dropped recipes that nothing succeeds, and whose packages keep others from being upgraded.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use serde::Serialize;

use super::earlier::EarlierNames;
use super::successors::Successors;
use crate::model::{Channel, wording};
use crate::pack::Artifact;
use crate::repo::state::Subrepo;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Stranded {
    pub recipe: String,
    pub packages: BTreeSet<String>,
    /// The packages that a client cannot upgrade while it has those.
    pub holds_back: BTreeSet<String>,
    pub distros: BTreeSet<String>,
    #[serde(skip)]
    channel: Channel,
}

impl fmt::Display for Stranded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the recipe `{recipe}` is gone, and {} stranded: a client that has {} cannot upgrade {}\n  \
             add  replaces = [\"{recipe}\"]  under [package] in the recipe that takes its place, and build with `--release next`\n  \
             or have clients remove it, and retire it: rockpkg repo remove {} --with-dependents --channel {}",
            if self.packages.len() == 1 { "its package is" } else { "its packages are" },
            wording::some_of(&self.packages, 3),
            wording::some_of(&self.holds_back, 3),
            wording::list(&self.packages, " "),
            self.channel,
            recipe = self.recipe,
        )
    }
}

/// Adds those of one subrepo to `found`. Once the channel has retired a package, only the first release without it
/// names it.
pub fn note(
    found: &mut BTreeMap<String, Stranded>,
    channel: Channel,
    subrepo: &Subrepo,
    artifacts: &[Artifact],
    earlier: &EarlierNames<'_>,
    successors: &Successors<'_>,
) {
    let mut without = successors.gone.clone();
    without.retain(|name, _| successors.of(name).is_empty());
    if without.is_empty() {
        return;
    }
    let served: HashSet<&str> = subrepo.records().iter().map(|record| record.identity.name.as_str()).collect();
    let ever: HashSet<&str> = subrepo.ever_published().map(|(name, _)| name).collect();
    let moves_on = |name: &str| {
        artifacts.iter().any(|new| new.package.name == name)
            || successors.gone.contains_key(name) && !without.contains_key(name)
    };
    let here = || without.iter().filter(|(name, old)| old.is_of_this_series && ever.contains(**name));
    for (&name, old) in here() {
        let is_news = |needed: &str| earlier.get(needed).is_some_and(|needed| needed.version == old.version);
        let needed = old.facts.exact_depends.iter().filter(|needed| moves_on(needed));
        let needed: Vec<&String> = needed.filter(|needed| served.contains(name) || is_news(needed)).collect();
        if needed.is_empty() {
            continue;
        }
        let recipe = &old.facts.recipe;
        let stranded = found.entry(recipe.clone()).or_insert_with(|| Stranded {
            recipe: recipe.clone(),
            packages: BTreeSet::new(),
            holds_back: BTreeSet::new(),
            distros: BTreeSet::new(),
            channel,
        });
        let siblings = here().filter(|(_, other)| other.facts.recipe == *recipe);
        stranded.packages.extend(siblings.map(|(name, _)| name.to_string()));
        stranded.holds_back.extend(needed.into_iter().cloned());
        stranded.distros.insert(artifacts[0].subrepo.clone());
    }
}
