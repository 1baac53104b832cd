//! Says why a deb or rpm has each of its files and relations.

mod package;
mod reason;
mod relations;
mod takeovers;

pub use package::Explained;
pub use reason::RelationReason;
pub use takeovers::MovedPaths;
