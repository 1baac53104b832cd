//! Which distros of a repository an id or a family names.

use std::collections::BTreeMap;

use crate::model::Distro;
use crate::repo::state::Settings;
use crate::workspace::Matrix;

/// A distro's family is what the repository has recorded, else what the matrix says, else how its id starts.
pub struct Families(BTreeMap<String, String>);

impl Families {
    pub fn new(settings: Option<&Settings>, matrix: Option<&Matrix>) -> Self {
        let recorded = settings.into_iter().flat_map(|settings| settings.families.clone());
        Self(matrix.into_iter().flat_map(Matrix::families).chain(recorded).collect())
    }

    pub fn of<'a>(&'a self, id: &'a str) -> &'a str {
        self.0.get(id).map_or_else(|| Distro::family_of(id), String::as_str)
    }

    /// A word that is neither an id nor a family may still be how ids start, as `alma` is for `alma9` of the family `rhel`.
    pub fn select<'a>(&self, word: &str, ids: impl Iterator<Item = &'a String> + Clone) -> Vec<&'a String> {
        let named: Vec<&String> = ids.clone().filter(|id| *id == word || self.of(id) == word).collect();
        if named.is_empty() { ids.filter(|id| Distro::family_of(id) == word).collect() } else { named }
    }
}
