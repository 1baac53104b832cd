//! What a rebuild found.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::compare::{Difference, Verdict};
use super::consent::Recorded;
use crate::inspect::Role;
use crate::model::{Error, wording};
use crate::repo::shown_name;

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Rebuilt {
    pub packages: Vec<Compared>,
    /// Where the workspace or this machine is not as the provenance says.
    pub changed_inputs: BTreeSet<String>,
    pub recorded: Vec<Recorded>,
    /// The paths of other packages that are the newest of their name, so that clients would install them.
    pub not_compared: BTreeSet<String>,
    /// The folders whose indexes are not those of the signed state.
    pub wrong_indexes: BTreeSet<String>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Compared {
    /// The path in the repository.
    pub path: String,
    pub result: Verdict,
    pub differences: Vec<Difference>,
}

impl Rebuilt {
    /// Returns one error for each file name, since distros share their packages.
    pub fn problems(&self) -> Vec<Error> {
        let problems = self.packages.iter().filter_map(|package| Some(package.problem()?.help(self.help(package))));
        let problems: BTreeMap<_, _> = problems.map(|error| (error.message.clone(), error)).collect();
        let indexes = self.wrong_indexes.iter().map(|folder| {
            Error::job(format!("the index of {folder} does not list what the repository's state does"))
                .help("if a publish is under way, try again; otherwise tell the repository's owner")
        });
        problems.into_values().chain(indexes).collect()
    }

    fn help(&self, package: &Compared) -> String {
        let roles: BTreeSet<_> = package.differences.iter().map(|difference| difference.role).collect();
        if roles == [Some(Role::Script)].into() {
            "rockpkg writes these scripts, and its releases differ in them: check with the one that published it".into()
        } else if roles == [None].into() {
            "rockpkg publishes no such thing; tell the repository's owner".into()
        } else if self.changed_inputs.is_empty() {
            "check out the commit that it was built from; if this is it, the recipe does not build reproducibly\n\
             modulefiles, `env.sh` and wheels also differ between releases of rockpkg: check with the one that published it".into()
        } else {
            format!("since it was published: {}", wording::some_of(&self.changed_inputs, 4))
        }
    }
}

impl Compared {
    fn problem(&self) -> Option<Error> {
        let name = shown_name(&self.path);
        match self.result {
            Verdict::Identical | Verdict::SameFiles => return None,
            Verdict::NotRebuilt => return Some(Error::job(format!("the workspace does not make {name}"))),
            Verdict::Different => {}
        }
        let of_role = |role| self.differences.iter().filter(move |difference| difference.role == Some(role));
        let counts = [(Role::File, "file"), (Role::Script, "install script"), (Role::Field, "field")]
            .map(|(role, noun)| (of_role(role).count(), noun));
        let counts =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| wording::count(count, noun));
        let message = match wording::list(counts, " and ") {
            none if none.is_empty() => format!("{name} is not published as it was built"),
            counts => format!("{name} differs in {counts} when built again"),
        };
        // Scripts and fields come first, so that many files cannot push them out of sight.
        let mut shown: Vec<&Difference> = self.differences.iter().collect();
        shown.sort_by_key(|difference| difference.role == Some(Role::File));
        let lines =
            shown.iter().take(20).map(|found| wording::one_line(&format!("{:.300}: {}", found.path, found.how)));
        let more = (shown.len() > 20).then(|| format!("and {} more, which `--json` lists", shown.len() - 20));
        Some(Error::job(message).quote(wording::list(lines.chain(more), "\n")))
    }
}
