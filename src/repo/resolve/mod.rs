//! TODO

mod families;
mod filter;
mod indexed;
mod provides;
mod removal;
mod unindexed;
mod unmet;
mod upgrades;

pub use families::Families;
pub use filter::{Filter, Query};
pub use indexed::broken_exact_depends;
pub use provides::ProvidesIndex;
pub use unindexed::UnindexedVersion;
pub use unmet::unmet_dependencies;
