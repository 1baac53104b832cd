//! Compares a build with all that the repository ever published, so that clients can upgrade from any of it.
//! `docs/upgrades.md` has the rules.

mod backfill;
mod current;
mod earlier;
mod later;
mod owners;
mod preview;
mod recorded;
mod steps;
mod stranded;
mod successors;
mod takeovers;

pub use preview::Preview;
pub use recorded::take_recorded;
pub use steps::Upgrades;
pub use stranded::Stranded;
