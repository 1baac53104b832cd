//! Versions that are stored but not indexed, and what would complete them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::indexed::{BrokenDependency, UnindexedGroup};
use crate::model::{Channel, Target, Version, wording};
use crate::repo::state::{PackageRecord, Subrepo};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct UnindexedVersion {
    pub version: String,
    pub distros: Vec<String>,
    pub missing_targets: BTreeSet<Target>,
    /// The dependencies that indexing it would break.
    pub breaks: BTreeSet<String>,
    /// The command that builds what is missing.
    pub command: Option<String>,
    #[serde(skip)]
    channel: Channel,
    /// The last run built only some of the recipes.
    #[serde(skip)]
    lacks_recipes: bool,
}

fn recipe(record: &PackageRecord) -> Option<&String> {
    record.built.as_ref()?.recipe.as_ref()
}

impl UnindexedVersion {
    pub fn of<'a>(channel: Channel, subrepos: impl IntoIterator<Item = (&'a String, &'a Subrepo)>) -> Vec<Self> {
        let mut found = BTreeMap::<_, Self>::new();
        for (distro, subrepo) in subrepos {
            for UnindexedGroup { records, breaks } in subrepo.unindexed_groups() {
                let version = records[0].identity.version.clone();
                let is_ours = records[0].built.is_some();
                let goes_on = |broken: &BrokenDependency<'_>| {
                    records.iter().any(|new| {
                        recipe(new) == recipe(broken.record)
                            || new
                                .takeover()
                                .is_some_and(|takeover| takeover.obsoletes.contains(&broken.dependency.name))
                    })
                };
                let missing_target = |broken: &BrokenDependency<'_>| match broken.record.identity.version == version {
                    true => Target::named_in(&broken.dependency.name),
                    // No target is missing of a recipe that the version does not have at all.
                    false => broken.record.target().filter(|_| goes_on(broken)),
                };
                let missing_targets: BTreeSet<Target> =
                    breaks.iter().filter_map(missing_target).filter(|_| is_ours).collect();
                let unindexed = found.entry((version.clone(), missing_targets.clone())).or_insert_with(|| Self {
                    breaks: breaks.iter().map(ToString::to_string).collect(),
                    version,
                    distros: Vec::new(),
                    missing_targets,
                    command: None,
                    channel,
                    lacks_recipes: false,
                });
                if !unindexed.distros.contains(distro) {
                    unindexed.distros.push(distro.clone());
                }
            }
        }
        found.into_values().map(|unindexed| Self { command: unindexed.completing_command(), ..unindexed }).collect()
    }

    /// For a version of which only some recipes were built. All recipes complete it, for these targets of the channel.
    pub fn complete_with_all_recipes(&mut self, targets: &BTreeSet<Target>) {
        let gfx = if targets.is_empty() { String::new() } else { format!("--gfx {} ", wording::list(targets, ",")) };
        let cells = format!("{gfx}--distro {} --channel {}", self.distros.join(","), self.channel);
        self.command = Version::flags_for(&self.version).map(|flags| format!("rockpkg build {cells} {flags}"));
        self.lacks_recipes = true;
    }

    fn completing_command(&self) -> Option<String> {
        let flags = Version::flags_for(&self.version).filter(|_| !self.missing_targets.is_empty())?;
        Some(format!("rockpkg build {} {flags}", self.missing_cells()))
    }

    /// The flags that select what is missing, and nothing in another channel or distro.
    fn missing_cells(&self) -> String {
        let (targets, distros) = (wording::list(&self.missing_targets, ","), self.distros.join(","));
        format!("--gfx {targets} --distro {distros} --channel {}", self.channel)
    }
}

impl std::fmt::Display for UnindexedVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is stored but not indexed for {}: ", self.version, wording::some_of(&self.distros, 4))?;
        let targets = wording::list(&self.missing_targets, ",");
        match &self.command {
            Some(command) if self.lacks_recipes => write!(
                f,
                "it needs the rest of its recipes and targets ({})\n  complete it: {command}",
                wording::some_of(&self.breaks, 3)
            ),
            Some(command) => write!(
                f,
                "it lacks {targets}, which clients could then no longer install\n  complete it:   {command}\n  or retire them: rockpkg repo remove {}",
                self.missing_cells()
            ),
            None => write!(
                f,
                "it would break exact dependencies ({})\n  add the missing packages, or retire the old ones with `rockpkg repo remove --channel {}`",
                wording::some_of(&self.breaks, 3),
                self.channel
            ),
        }
    }
}
