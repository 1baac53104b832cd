//! Explains a package's relations, or how a file came into its package.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::commands::Commands;
use super::results::{Results, with_native_formats};
use crate::build::Unpinned;
use crate::model::{Error, Format, Result, path, wording};
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_workspace;
use crate::pack::{Artifact, Explained, MovedPaths, RelationReason};
use crate::plan::{BuildRequest, Plan, recipe_named};
use crate::repo::Preview;
use crate::split::{Placement, Splits};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Explanation {
    /// The version that the packages were compared with earlier releases as.
    pub version: String,
    /// All the selected distros, each with its format.
    pub distros: BTreeMap<String, Format>,
    /// The packages that were asked about.
    pub packages: BTreeSet<String>,
    pub files: Vec<ExplainedFile>,
    /// Those of the packages, those on them, and those that the files cause.
    pub relations: Vec<ExplainedRelation>,
}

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
struct Search {
    word: String,
    /// The recipe of that name.
    recipe: Option<String>,
    /// The word with a `/` in front, since a relative path fits each path that ends in it.
    ending: String,
    packages: BTreeSet<String>,
    files: BTreeMap<(String, Option<String>, String), ExplainedFile>,
    relations: BTreeMap<(String, RelationReason), BTreeSet<String>>,
    /// Names to suggest.
    known: BTreeSet<String>,
}

pub fn why(context: &GlobalContext<'_>, build: &BuildRequest, typed: &str) -> Result<Explanation> {
    let word = typed.trim_start_matches("./").trim_end_matches('/');
    if word.trim().is_empty() {
        return Err(Error::input("`why` has nothing to look for").help("name a package, a recipe, a library or a path"));
    }
    let mut workspace = pinned_workspace(context, build, Unpinned::UseCached)?;
    with_native_formats(&mut workspace, build);
    let results = Results::of(context, &workspace, build, |_| true)?;
    let is_a_name = !word.contains('/') || word.ends_with(".toml") && !word.starts_with('/');
    let recipe = recipe_named(&workspace, word).ok().filter(|_| is_a_name);
    let mut search = Search { word: word.into(), recipe, ending: format!("/{word}"), ..Search::default() };
    search.known.extend(workspace.recipes.keys().cloned());

    let history = OnceCell::new();
    let compare = |artifacts: &mut Vec<Artifact>| {
        let mut preview = || {
            let plan = Plan::new(&workspace, &build.request)?;
            Preview::of(plan, build.request.release, &*context.storage()?, artifacts)
        };
        match preview() {
            Ok(preview) => preview.into_iter().for_each(|preview| _ = history.set(preview)),
            Err(error) => {
                context.progress.warn(&format!("what is taken over from earlier releases is left out: {error}"))
            }
        }
    };
    let unsplit = results.visit(
        |_| true,
        compare,
        |explained, splits| {
            let none = MovedPaths::new();
            search.look_in(
                explained,
                splits,
                &results.plan.prefix,
                history.get().map_or(&none, |preview| &preview.moved),
            );
        },
    );
    if let Some(unsplit) = unsplit {
        // Builds that are split one by one load nothing of each other's.
        search.relations.clear();
        if search.files.is_empty() {
            return Err(unsplit.error.within("the packages' relations are not known"));
        }
        context.progress.warn(&format!("{}\nso each build is explained as if it were the only one", unsplit.error));
    }
    let command = Commands { context, matrix: &workspace.matrix, build }.for_selection("build --no-publish");
    let unbuilt = wording::some_of(results.unbuilt.keys(), 4);
    if search.packages.is_empty() && search.files.is_empty() && search.relations.is_empty() {
        let message = format!("no package is, has or depends on `{}`", wording::one_line(typed));
        return Err(match unbuilt.is_empty() {
            true => Error::input(message).help(wording::suggest(path::name(word), &search.known)),
            false => {
                Error::job(format!("{message} so far: {unbuilt} must still be built")).help(format!("run `{command}`"))
            }
        });
    } else if !unbuilt.is_empty() {
        context.progress.note(&format!("this leaves out what is not built: {unbuilt}; run `{command}`"));
    }
    let relation = |((package, relation), distros)| ExplainedRelation { package, distros, relation };
    let mut relations: Vec<ExplainedRelation> = search.relations.into_iter().map(relation).collect();
    relations.sort_by_cached_key(|found| {
        (!search.packages.contains(&found.package), found.package.clone(), found.relation.field != "depends")
    });
    Ok(Explanation {
        version: history.get().map_or_else(|| results.plan.version.native(), |preview| preview.version.clone()),
        distros: results
            .plan
            .columns
            .iter()
            .map(|column| (column.distro.id.clone(), column.distro.manager.format()))
            .collect(),
        packages: search.packages,
        files: search.files.into_values().collect(),
        relations,
    })
}

impl Search {
    fn look_in(&mut self, all: &[Explained<'_>], splits: &Splits<'_>, prefix: &str, moved: &MovedPaths) {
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
