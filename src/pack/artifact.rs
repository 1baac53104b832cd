//! What a build publishes, described but not yet written.

use std::collections::BTreeSet;

use super::package::Package;
use crate::build::{Outcome, Roots};
use crate::model::{Manager, Target};
use crate::plan::{Column, Plan};
use crate::split::{Relocated, Split, Splits};
use crate::store::cache::Cache;

pub struct Artifact {
    /// A distro's id, or the folder of a portable format.
    pub subrepo: String,
    /// The distro's package manager, or `None` for a portable format.
    pub manager: Option<Manager>,
    pub package: Package,
    pub recipe: Option<String>,
    pub target: Option<Target>,
    pub is_meta: bool,
    /// It holds or pulls in every target that the matrix had when it was first published.
    pub is_for_every_target: bool,
}

/// What the formats make their artifacts from.
pub struct BuildOutput<'a> {
    pub plan: &'a Plan<'a>,
    pub splits: &'a Splits<'a>,
    pub outcomes: &'a [Outcome],
    pub cache: &'a Cache,
    pub roots: Roots<'a>,
    /// The column of tarballs and wheels, if those are made, and its files that follow the prefix.
    pub portable: Option<(&'a Column, &'a Relocated<'a>)>,
}

impl<'a> BuildOutput<'a> {
    pub fn split_of(&self, column: &Column) -> &'a Split<'a> {
        &self.splits[column.distro.root.as_str()]
    }

    /// The column's targets for which every task succeeded.
    pub fn complete_targets(&self, column: &Column) -> BTreeSet<Target> {
        let tasks = self.plan.tasks.iter().zip(self.outcomes);
        let missing =
            tasks.filter(|(task, outcome)| task.root.name == column.distro.root && outcome.staged_tree().is_none());
        let missing: Vec<Option<Target>> = missing.map(|(task, _)| task.target).collect();
        let is_complete = |target: &Target| !missing.contains(&None) && !missing.contains(&Some(*target));
        column.targets.iter().copied().filter(is_complete).collect()
    }
}
