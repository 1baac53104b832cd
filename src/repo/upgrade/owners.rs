//! Which packages of this build have a path that a logged package had.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Format, Version, path};
use crate::pack::Artifact;
use crate::repo::state::{OwnedPath, PackageFacts, PathLog};
use crate::split::alternatives;

#[derive(Clone, Copy, PartialEq)]
enum PathKind {
    File,
    Folder,
    Alternative,
}

/// What a script must see to when a path changes its package.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handover {
    /// The path was a link of the alternative with this name.
    Alternative(String),
    /// It is this one of an rpm's `config` files.
    Config(String),
}

/// The position of an artifact that has a path.
pub type Taker = (usize, Option<Handover>);

/// One version of one name in a path log.
pub struct Logged<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub series: String,
    pub facts: &'a PackageFacts,
    pub adds_alternatives: bool,
}

/// A name's state after an entry of a log.
#[derive(Default)]
struct Replayed<'a> {
    facts: Option<&'a PackageFacts>,
    by_path: HashMap<&'a OwnedPath, Vec<Taker>>,
    takers: BTreeSet<Taker>,
}

/// Shows `visit` each package of the logs, with the artifacts that have one of its paths.
pub fn replay<'a>(artifacts: &[Artifact], logs: &'a [PathLog], mut visit: impl FnMut(Logged<'a>, &BTreeSet<Taker>)) {
    let mut owners = None;
    for log in logs {
        let mut replayed = HashMap::<&str, Replayed<'_>>::new();
        for entry in log.entries() {
            let state = replayed.entry(&entry.name).or_default();
            state.facts = entry.facts.as_deref().or(state.facts);
            let (Some(facts), Some(parsed)) = (state.facts, Version::from_native(&entry.version)) else { continue };
            let (series, adds_alternatives) =
                (parsed.product.series(), entry.added.iter().any(|owned| owned.is_alternative));
            let logged = Logged { name: &entry.name, version: &entry.version, series, facts, adds_alternatives };
            if !(entry.added.is_empty() && entry.removed.is_empty()) {
                let owners = owners.get_or_insert_with(|| Owners::of(artifacts));
                entry.removed.iter().for_each(|owned| _ = state.by_path.remove(owned));
                let added = entry.added.iter().map(|owned| (owned, owners.takers(&logged, owned)));
                state.by_path.extend(added.filter(|(_, takers)| !takers.is_empty()));
                state.takers = state.by_path.values().flatten().cloned().collect();
            }
            visit(logged, &state.takers);
        }
    }
}

struct Owners<'a> {
    artifacts: &'a [Artifact],
    by_path: HashMap<String, Vec<(usize, PathKind)>>,
}

impl<'a> Owners<'a> {
    fn of(artifacts: &'a [Artifact]) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for (index, Artifact { package, .. }) in artifacts.iter().enumerate() {
            for (path, entry) in package.absolute_paths() {
                let kind = if entry.is_folder() { PathKind::Folder } else { PathKind::File };
                by_path.entry(path).or_default().push((index, kind));
            }
            for path in &package.alternatives {
                by_path.entry(format!("{}/{path}", package.prefix)).or_default().push((index, PathKind::Alternative));
            }
        }
        Self { artifacts, by_path }
    }

    /// The other packages that have this path, or a file in the place of a folder above it.
    fn takers(&self, Logged { name, series, facts, .. }: &Logged<'_>, owned: &OwnedPath) -> Vec<Taker> {
        let at = |path: &str| self.by_path.get(path).into_iter().flatten();
        let above = path::folders_above(&owned.path).flat_map(at).filter(|(_, kind)| *kind != PathKind::Folder);
        let is_other = |(index, _): &&(usize, PathKind)| self.artifacts[*index].package.name != *name;
        // A recipe's targets share their alternatives.
        let is_shared = |(index, kind): &(usize, PathKind)| {
            let Artifact { package, recipe, .. } = &self.artifacts[*index];
            owned.is_alternative
                && *kind == PathKind::Alternative
                && recipe.as_ref() == Some(&facts.recipe)
                && package.version.product.series() == *series
        };
        let alternative = || {
            let usual = path::below(&owned.path, &facts.prefix).filter(|_| owned.is_alternative)?;
            Some(Handover::Alternative(alternatives::name(
                &alternatives::stem(&facts.product, series, &facts.recipe),
                usual,
            )))
        };
        let config = |index: usize| {
            let package = &self.artifacts[index].package;
            let inside = path::below(&owned.path, &package.prefix);
            let listed = inside.and_then(|path| package.config.get(path)).or(package.config.get(owned.path.as_str()));
            listed.filter(|_| package.format == Format::Rpm).cloned().map(Handover::Config)
        };
        let owners = at(&owned.path).filter(|owner| !is_shared(owner)).chain(above);
        owners.filter(is_other).map(|(index, _)| (*index, alternative().or_else(|| config(*index)))).collect()
    }
}
