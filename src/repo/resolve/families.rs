//! Which distros of a repository an id or a family names.

use std::collections::BTreeMap;

use crate::model::{Distro, Error, Format, Manager, Result};
use crate::plan::Words;
use crate::repo::state::{RepoSettings, SubrepoKind};
use crate::workspace::Matrix;

/// A distro's family is what the repository has recorded, else what the matrix says, else how its id starts.
pub struct Families(BTreeMap<String, String>);

impl Families {
    pub fn new(settings: Option<&RepoSettings>, matrix: Option<&Matrix>) -> Self {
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

/// Resolves typed ids and families to distros of the matrix or the repository. An unknown id names a new subrepo.
pub fn named_subrepos<'a>(
    stored: impl Iterator<Item = (&'a String, SubrepoKind)>,
    matrix: Option<&Matrix>,
    families: &Families,
    typed: &Words,
    formats: &[Format],
) -> Result<BTreeMap<String, SubrepoKind>> {
    let of_matrix = matrix.iter().flat_map(|matrix| &matrix.distros);
    let mut known: BTreeMap<String, SubrepoKind> =
        of_matrix.map(|distro| (distro.id.clone(), SubrepoKind::Distro(distro.manager))).collect();
    known.extend(stored.filter(|(_, kind)| kind.manager().is_some()).map(|(name, kind)| (name.clone(), kind)));
    if typed.has_all && known.is_empty() {
        return Err(
            Error::input("`all` names no distro, since none is known here").help("name one, such as `debian13`")
        );
    }
    let mut subrepos = if typed.has_all { known.clone() } else { BTreeMap::new() };
    for word in &typed.named {
        let found = families.select(word, known.keys());
        if found.is_empty() {
            let format = formats.iter().all(|format| *format == formats[0]).then(|| formats[0]);
            subrepos.insert(Distro::checked_id(word)?, new_subrepo(word, format)?);
        }
        subrepos.extend(found.into_iter().map(|id| (id.clone(), known[id])));
    }
    Ok(subrepos)
}

fn new_subrepo(id: &str, format: Option<Format>) -> Result<SubrepoKind> {
    if Manager::of_family(id).is_some() {
        return Err(Error::input(format!("no release of `{id}` is known here"))
            .help(format!("name one with its number, as in `{id}9`")));
    }
    let by_format = format.map(|format| if format == Format::Deb { Manager::Apt } else { Manager::Dnf });
    Manager::of_family(Distro::family_of(id)).or(by_format).map(SubrepoKind::Distro).ok_or_else(|| {
        Error::input(format!("it is not clear whether `{id}` takes debs or rpms"))
            .help("add only its own kind of package to it first")
    })
}
