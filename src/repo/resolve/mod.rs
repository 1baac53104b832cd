//! Questions about a set of packages: which meets a dependency, which can be indexed, and which a user has selected.

mod exclusions;
mod families;
mod filter;
mod indexed;
mod provides;
mod removal;
mod system_paths;
mod unindexed;
mod unmet;
mod upgrades;

pub use exclusions::Exclusions;
pub use families::{Families, named_subrepos};
pub use filter::{Filter, Query};
pub use provides::ProvidesIndex;
pub use removal::remove_checked;
pub use unindexed::UnindexedVersion;
pub use unmet::unmet_dependencies;
