//! Says why a deb or rpm has each of its files and relations.

pub mod listing;
mod package;
mod reason;
mod relations;
mod search;
mod takeovers;

pub use package::Explained;
pub use search::{ExplainedFile, ExplainedRelation, Search};
pub use takeovers::MovedPaths;
