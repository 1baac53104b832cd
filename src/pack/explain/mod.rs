//! Says why a deb or rpm has each of its files and relations.

mod package;
mod relations;

pub use package::Explained;
pub use relations::RelationReason;
