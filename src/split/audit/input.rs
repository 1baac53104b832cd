//! What a check is given, and what it returns.

use crate::model::{Distro, PackageName};
use crate::plan::Plan;
use crate::split::payloads::{Payload, Split};
use crate::split::tree::Tree;
use crate::store::cache::Cache;

pub struct Finding {
    pub is_error: bool,
    pub problem: String,
    pub remedy: String,
}

impl Finding {
    pub fn error(problem: String, remedy: impl Into<String>) -> Self {
        Self { is_error: true, problem, remedy: remedy.into() }
    }

    pub fn warning(problem: String) -> Self {
        Self { is_error: false, problem, remedy: String::new() }
    }
}

/// One build to check, with the other builds of its root.
pub struct AuditInput<'a> {
    pub plan: &'a Plan<'a>,
    pub split: &'a Split<'a>,
    pub tree: &'a Tree<'a>,
    /// The distros that its packages are for.
    pub distros: &'a [&'a Distro],
    pub cache: &'a Cache,
}

impl AuditInput<'_> {
    /// The packages that this build's files went to.
    pub fn payloads(&self) -> impl Iterator<Item = (&PackageName, &Payload)> {
        let task = self.tree.task;
        let is_own = move |name: &PackageName| {
            name.recipe == task.recipe && name.part.target().is_none_or(|target| Some(target) == task.target)
        };
        self.split.payloads.iter().filter(move |(name, _)| is_own(name))
    }
}
