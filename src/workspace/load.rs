//! Finds a workspace, and loads its matrix and recipes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::matrix::{MATRIX_FILE, Matrix};
use super::recipe::Recipe;
use crate::model::{Error, Result, wording};

pub struct Workspace {
    pub matrix: Matrix,
    pub recipes: BTreeMap<String, Recipe>,
}

/// The nearest folder upward that is a workspace.
pub fn find(start: &Path) -> Option<PathBuf> {
    start.ancestors().find(|folder| folder.join(MATRIX_FILE).is_file()).map(Path::to_owned)
}

impl Workspace {
    pub fn load(folder: &Path, other_recipes: Option<&Path>) -> Result<Self> {
        let mut matrix = Matrix::load(folder)?;
        let recipes = match other_recipes {
            Some(given) if given.is_dir() => load_recipes(given),
            Some(given) => load_recipes(&folder.join(given)),
            None => load_recipes(&matrix.recipes).map_err(|error| matrix.recipes_span.iter().fold(error, Error::at)),
        }?;
        // The images' `recipes` were written for the workspace's own folder.
        if other_recipes.is_some() {
            matrix
                .images
                .retain(|_, image| image.recipes.iter().flatten().all(|one| recipes.contains_key(&one.recipe)));
        }
        Ok(Self { matrix, recipes })
    }
}

fn load_recipes(folder: &Path) -> Result<BTreeMap<String, Recipe>> {
    let is_recipe = |path: &PathBuf| {
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
            && !hidden
            && !path.ends_with(MATRIX_FILE)
    };
    let entries = |folder: &Path| -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        paths
    };
    let mut recipes = BTreeMap::new();
    for path in entries(folder).into_iter().filter(is_recipe) {
        let recipe = Recipe::load(&path)?;
        if let Some(duplicate) = recipes.insert(recipe.name.clone(), recipe) {
            return Err(Error::input(format!("two files in {} are the recipe `{}`", folder.display(), duplicate.name))
                .help("package names have no upper case; rename one of the files"));
        }
    }
    if recipes.is_empty() {
        let sets: Vec<PathBuf> =
            entries(folder).into_iter().filter(|below| entries(below).iter().any(is_recipe)).collect();
        let help = match sets.is_empty() {
            true => "a recipe is a `.toml` file; name their folder with `recipes` under [product], or with `--recipes`"
                .into(),
            false => format!(
                "name one of these folders instead: {}",
                wording::some_of(sets.iter().map(|set| set.display()), 5)
            ),
        };
        return Err(Error::input(format!("there are no recipes in {}", folder.display())).help(help));
    }
    Ok(recipes)
}
