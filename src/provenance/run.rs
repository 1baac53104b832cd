//! What the documents describe: one run of `rockpkg build`.

use std::path::PathBuf;

use crate::build::{Outcome, StagedTree};
use crate::model::Digest;
use crate::pack::Artifact;
use crate::pack::oci::Image;
use crate::plan::{Plan, Request, Task};
use crate::workspace::Root;

pub struct Run<'a> {
    pub plan: &'a Plan<'a>,
    pub request: &'a Request,
    /// The folder in the workspace, if `--recipes` named one.
    pub recipes: Option<PathBuf>,
    pub outcomes: &'a [Outcome],
}

/// A package of the run, as it is published.
pub struct PublishedFile<'a> {
    pub artifact: &'a Artifact,
    /// The path in the channel.
    pub path: String,
    pub sha256: Digest,
}

impl Run<'_> {
    pub(super) fn base_of(&self, image: &Image) -> Option<&Root> {
        self.plan.images.iter().find(|planned| planned.wanted.name == image.name)?.base
    }

    pub(super) fn built(&self) -> impl Iterator<Item = (&Task, &StagedTree)> {
        self.plan.tasks.iter().zip(self.outcomes).filter_map(|(task, outcome)| Some((task, outcome.staged_tree()?)))
    }
}
