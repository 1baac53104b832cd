//! What resolving or unpacking a layer works with.

use crate::build::downloads::Downloads;
use crate::build::log::Log;
use crate::model::{Error, Progress};
use crate::store::cache::Cache;

pub struct Job<'a> {
    /// The name of the layer's root.
    pub root: &'a str,
    pub cache: &'a Cache,
    pub downloads: Downloads<'a>,
    pub log: &'a Log,
    pub progress: &'a dyn Progress,
}

impl Job<'_> {
    /// The error for a pinned package or image that can no longer be had.
    pub fn gone(&self, pinned: impl std::fmt::Display, origin: &str) -> Error {
        Error::job(format!("the root `{}` is pinned to what {origin} no longer has: {pinned}", self.root)).help(format!(
            "`rockpkg lock --update {}` takes today's versions, which compiles its recipes again\nto keep the old ones, use a cache or a mirror that still has them",
            self.root
        ))
    }
}
