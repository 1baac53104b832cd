//! A subrepo of the current state, with its records.

use crate::model::Digest;
use crate::repo::{Publication, Snapshot, StoredSubrepo, Subrepo};

pub struct PublishedSubrepo<'a> {
    pub publication: &'a Publication,
    pub snapshot: &'a Snapshot,
    pub name: &'a str,
    pub stored: &'a StoredSubrepo,
    pub subrepo: Subrepo,
}

impl PublishedSubrepo<'_> {
    pub fn path(&self, in_subrepo: &str) -> String {
        self.publication.path(&format!("{}/{in_subrepo}", self.name))
    }

    /// Equal for subrepos that hold the same packages.
    pub fn content_id(&self) -> Digest {
        Digest::of_value(&(&self.stored.records, &self.stored.retired, &self.stored.unindexed))
    }
}
