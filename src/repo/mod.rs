//! A repository: its snapshots, the rule of what is indexed, the indexes, and publishing them.

pub mod index;
mod metadata;
pub mod provenance;
pub mod publish;
mod resolve;
pub mod state;

pub use metadata::{RepoMetadata, Section};
pub use resolve::{Families, Filter, ProvidesIndex, Query, UnindexedVersion, broken_exact_depends, unmet_dependencies};
