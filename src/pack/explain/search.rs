//! Finds the packages, files and relations that a typed word means.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::package::Explained;
use super::reason::RelationReason;
use super::takeovers::MovedPaths;
use crate::model::{path, wording};
use crate::split::{Placement, Splits};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ExplainedFile {
    pub path: String,
    pub recipe: String,
    /// `None` if no package has it.
    pub package: Option<String>,
    pub distros: BTreeSet<String>,
    #[serde(flatten)]
    pub placement: Placement,
    /// Whether it keeps the user's edits.
    pub config: bool,
    /// What became of its debug information, if the recipe has debug packages.
    pub debug: Option<&'static str>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ExplainedRelation {
    pub package: String,
    pub distros: BTreeSet<String>,
    #[serde(flatten)]
    pub relation: RelationReason,
}

/// What the user typed, and all that fits it.
#[derive(Default)]
pub struct Search {
    word: String,
    /// The recipe of that name.
    recipe: Option<String>,
    /// The word with a `/` in front, since a relative path fits each path that ends in it.
    ending: String,
    pub packages: BTreeSet<String>,
    pub files: BTreeMap<(String, Option<String>, String), ExplainedFile>,
    pub relations: BTreeMap<(String, RelationReason), BTreeSet<String>>,
    /// Names to suggest.
    pub known: BTreeSet<String>,
}

impl Search {
    /// `recipe` is the one that the word names, if any.
    pub fn new(word: &str, recipe: Option<String>) -> Self {
        Self { word: word.into(), recipe, ending: format!("/{word}"), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.packages.is_empty() && self.files.is_empty() && self.relations.is_empty()
    }

    /// Those of the packages that were asked about come first, and each package's dependencies before its others.
    pub fn take_relations(&mut self) -> Vec<ExplainedRelation> {
        let relation = |((package, relation), distros)| ExplainedRelation { package, distros, relation };
        let mut relations = Vec::from_iter(std::mem::take(&mut self.relations).into_iter().map(relation));
        relations.sort_by_cached_key(|found| {
            (!self.packages.contains(&found.package), found.package.clone(), found.relation.field != "depends")
        });
        relations
    }

    pub fn look_in(&mut self, all: &[Explained<'_>], splits: &Splits<'_>, prefix: &str, moved: &MovedPaths) {
        let is_asked = |one: &&Explained<'_>| {
            one.package.name.eq_ignore_ascii_case(&self.word) || self.recipe.as_ref() == Some(&one.planned.name.recipe)
        };
        let asked: Vec<String> = all.iter().filter(is_asked).map(|one| one.package.name.clone()).collect();
        self.packages.extend(asked);
        self.known.extend(all.iter().map(|one| one.package.name.clone()));
        if self.packages.is_empty() {
            self.look_for_files(all, splits, prefix);
        }
        let paths: HashSet<&String> = self.files.keys().map(|(path, ..)| path).collect();
        for one in all {
            for mut found in one.relations(moved) {
                let is_named = |name: &String| self.packages.contains(name) || *name == self.word;
                if !is_named(&one.package.name) && !is_named(&found.name) {
                    // Of the files that cause it, those that were asked about, or that load the library of that name.
                    found.reasons.retain(|because| {
                        because.file.as_ref().is_some_and(|file| {
                            paths.contains(file) || because.reason.rsplit(' ').next() == Some(&self.word)
                        })
                    });
                    if found.reasons.is_empty() {
                        continue;
                    }
                }
                self.relations.entry((one.package.name.clone(), found)).or_default().insert(one.distro.id.clone());
            }
        }
    }

    fn fits(&self, path: &str) -> bool {
        path == self.word || path.ends_with(&self.ending)
    }

    fn look_for_files(&mut self, all: &[Explained<'_>], splits: &Splits<'_>, prefix: &str) {
        // Distros share their lists, which may be long.
        let mut fitting = BTreeMap::<_, Vec<(String, Option<usize>)>>::new();
        for one in all {
            let (package, key) = (one.package, (one.package.files.digest(), one.package.system.digest()));
            let paths = fitting.entry(key).or_insert_with(|| self.paths_in(one)).clone();
            let others = one.alternatives().map(|(path, _)| path).chain(one.documents()).filter(|path| self.fits(path));
            for (path, held) in paths.into_iter().chain(others.map(|path| (path, None)).collect::<Vec<_>>()) {
                let placement = match held {
                    Some(count) => Placement::new(
                        "folder",
                        format!("the package has {} in this folder", wording::count(count, "file")),
                    ),
                    None => one.placement(&path),
                };
                let config = package.config_paths().contains(&path);
                let file = self.file(path, &one.planned.name.recipe, Some(package.name.clone()), placement);
                file.config = config;
                file.debug = one.debug_note(&file.path);
                file.distros.insert(one.distro.id.clone());
            }
        }
        for dropped in splits.values().flat_map(|split| split.dropped()) {
            let path = format!("{prefix}/{}", dropped.path);
            if self.fits(&path) {
                self.file(path, dropped.recipe, None, dropped.placement);
            }
        }
    }

    /// The package's paths that fit. A folder that holds files comes with their number.
    fn paths_in(&mut self, one: &Explained<'_>) -> Vec<(String, Option<usize>)> {
        let mut found = BTreeMap::<String, Option<usize>>::new();
        for (path, entry) in one.package.absolute_paths() {
            if !entry.is_folder() {
                for folder in path::folders_above(&path).filter(|folder| self.fits(folder)) {
                    *found.entry(folder.into()).or_default().get_or_insert(0) += 1;
                }
                self.known.insert(path::name(&path).into());
            }
            if self.fits(&path) {
                found.entry(path).or_default();
            }
        }
        found.into_iter().collect()
    }

    fn file(
        &mut self,
        path: String,
        recipe: &str,
        package: Option<String>,
        placement: Placement,
    ) -> &mut ExplainedFile {
        let key = (path.clone(), package.clone(), placement.reason.clone());
        let new = ExplainedFile {
            path,
            recipe: recipe.into(),
            package,
            distros: BTreeSet::new(),
            placement,
            config: false,
            debug: None,
        };
        self.files.entry(key).or_insert(new)
    }
}
