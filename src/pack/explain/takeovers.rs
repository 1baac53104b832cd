//! Why a package replaces, breaks, excludes, provides or recommends another.

use std::collections::{BTreeMap, BTreeSet};

use super::package::Explained;
use super::reason::{Because, RelationReason, said};
use crate::model::{Dependency, Format};

/// The paths that a package has and another once had, by the distro, the package and that other.
pub type MovedPaths = BTreeMap<[String; 3], BTreeSet<String>>;

fn has(list: &BTreeSet<Dependency>, name: &str) -> bool {
    list.iter().any(|other| other.name == name)
}

impl Explained<'_> {
    pub(super) fn beyond_depends(&self, moved: &MovedPaths) -> Vec<RelationReason> {
        let fields = self.package.relation_fields();
        let replaces = if self.package.format == Format::Rpm { "obsoletes" } else { "replaces" };
        let lists = [
            (replaces, fields.replaces),
            ("breaks", fields.breaks),
            ("conflicts", fields.conflicts),
            ("provides", fields.provides),
            ("recommends", fields.recommends),
        ];
        let mut all = Vec::new();
        for (field, list) in lists {
            for other in &list {
                let mut reasons = Vec::from_iter(self.declared(field, &other.name));
                if field != "recommends" {
                    reasons.extend(self.derived(&other.name, moved));
                }
                all.push(RelationReason::new(field, other, reasons));
            }
        }
        all
    }

    fn declared(&self, field: &str, name: &str) -> Option<Because> {
        let (relations, takeover) = (&self.package.relations, &self.package.takeover);
        let is_replaced = has(&relations.replaces, name)
            || relations.replaced_packages.contains(name)
            || takeover.foreign.contains(name);
        let key = match field {
            "recommends" if self.package.debug.is_some() => {
                return Some(said("it has that package's debug information"));
            }
            "provides" if self.package.debug.is_some() && has(&relations.provides, name) => {
                return Some(said("it has the debug information of that build id"));
            }
            "recommends" => field,
            "provides" if has(&relations.provides, name) || relations.provided_packages.contains(name) => field,
            "conflicts" if has(&relations.conflicts, name) => field,
            _ if is_replaced => "replaces",
            _ => return None,
        };
        Some(said(format!("`{key}` under [package] names it")))
    }

    fn derived(&self, name: &str, moved: &MovedPaths) -> Vec<Because> {
        let (package, takeover) = (self.package, &self.package.takeover);
        let paths = moved.get(&[self.distro.id.clone(), package.name.clone(), name.into()]);
        let reason = if takeover.obsoletes.contains(name) {
            Some("that package is no longer made, and this one is its successor")
        } else if has(&takeover.evicts, name) {
            Some("it is of a retired series that had some of this package's paths")
        } else if has(&takeover.breaks, name) {
            paths.is_none().then_some("a path of this package was a folder in that one, or the reverse")
        } else if takeover.overwrites.contains(name) {
            paths
                .is_none()
                .then_some("an earlier version may have had any path: its file was gone before its paths were read")
        } else if package.takes_over.contains(name) {
            Some("a file may move between a recipe's shared packages from one version to the next")
        } else {
            return Vec::new();
        };
        let files = paths
            .into_iter()
            .flatten()
            .map(|path| Because { file: Some(path.clone()), reason: format!("was in {name}") });
        reason.map(said).into_iter().chain(files).collect()
    }
}
