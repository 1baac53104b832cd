//! Two packages may own one path only if they say that they exclude or replace each other.

use std::collections::{BTreeMap, HashMap};

use super::files::Paths;
use crate::inspect::Identity;
use crate::model::{Digest, wording};
use crate::repo::Subrepo;

pub fn check(subrepo: &Subrepo, paths: &HashMap<Digest, Paths>) -> Vec<String> {
    let mut owners = HashMap::<&str, Vec<(&Identity, &Option<String>)>>::new();
    let mut shared = BTreeMap::<(String, String), Vec<&str>>::new();
    for record in subrepo.newest().into_iter().filter(|record| record.identity.arch != "src") {
        let package = &record.identity;
        for (path, content) in paths.get(&record.sha256).into_iter().flatten() {
            let earlier = owners.entry(path).or_default();
            let clashes = |(other, other_content): &&(&Identity, &Option<String>)| {
                other.name != package.name
                    && package.installs_beside(other)
                    && (content.is_none() || content != *other_content)
                    && !package.excludes(other)
                    && !other.excludes(package)
            };
            if let Some((other, _)) = earlier.iter().find(clashes) {
                shared.entry((other.to_string(), package.to_string())).or_default().push(path);
            }
            earlier.push((package, content));
        }
    }
    shared
        .into_iter()
        .map(|((one, other), paths)| format!("{one} and {other} both own {}", wording::some_of(paths, 3)))
        .collect()
}
