//! A choice among published packages, for jobs that have no matrix.

use std::collections::BTreeSet;

use globset::{Glob, GlobMatcher};

use crate::model::{Distro, Error, Result, Target, wording};
use crate::repo::Record;

/// A list that is empty takes everything.
#[derive(Default)]
pub struct Filter {
    pub targets: BTreeSet<Target>,
    pub distros: Vec<String>,
    pub names: Vec<GlobMatcher>,
    pub version: Option<String>,
}

impl Filter {
    pub fn new(targets: &[String], distros: &[String], names: &[String], version: Option<String>) -> Result<Self> {
        let tidy = |typed: &[String]| {
            let words: Vec<String> = typed.iter().map(|word| word.trim().to_lowercase()).collect();
            if words.iter().any(|word| word == "all") { Vec::new() } else { words }
        };
        let glob = |name: &String| {
            Glob::new(name).map_err(|error| Error::input(error.to_string()).help("in a name, `*` stands for any text"))
        };
        Ok(Self {
            targets: tidy(targets).iter().map(|name| name.parse()).collect::<Result<_>>()?,
            distros: tidy(distros),
            names: names.iter().map(|name| Ok(glob(name)?.compile_matcher())).collect::<Result<_>>()?,
            version,
        })
    }

    pub(super) fn names_distro(typed: &str, id: &str) -> bool {
        typed == id || typed == Distro::family_of(id)
    }

    pub fn takes_distro(&self, id: &str) -> bool {
        self.distros.is_empty() || self.distros.iter().any(|typed| Self::names_distro(typed, id))
    }

    /// Refuses a distro that names none of these.
    pub fn check_distros<'a>(&self, known: impl Iterator<Item = &'a String>) -> Result<()> {
        let known: BTreeSet<&String> = known.collect();
        match self.distros.iter().find(|typed| !known.iter().any(|id| Self::names_distro(typed, id))) {
            Some(typed) => {
                Err(Error::input(format!("the repository has nothing for `{typed}`"))
                    .help(wording::suggest(typed, known)))
            }
            None => Ok(()),
        }
    }

    pub fn takes_target(&self, target: Target) -> bool {
        self.targets.is_empty() || self.targets.contains(&target)
    }

    pub fn takes_name(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|glob| glob.is_match(name))
    }

    /// With targets, only their own packages.
    pub fn takes(&self, record: &Record) -> bool {
        self.takes_name(&record.identity.name)
            && (self.targets.is_empty() || record.target().is_some_and(|target| self.targets.contains(&target)))
            && self.version.as_ref().is_none_or(|version| record.has_version(version))
    }

    /// Refuses a name that fits none of these.
    pub fn check_names<'a>(&self, known: impl Iterator<Item = &'a String>) -> Result<()> {
        let known: BTreeSet<&String> = known.collect();
        match self
            .names
            .iter()
            .find(|glob| !known.iter().any(|name| glob.is_match(name)))
            .map(|glob| glob.glob().glob())
        {
            Some(typed) => {
                Err(Error::input(format!("there is no package `{typed}`")).help(wording::suggest(typed, known)))
            }
            None => Ok(()),
        }
    }
}
