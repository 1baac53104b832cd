//! Checks of a published repository, and its repair.

pub mod against;
mod checks;
pub mod install;
mod options;
mod published;
pub mod rebuild;
mod repair;
mod report;
mod trial;

pub use options::VerifyOptions;
pub use published::PublishedSubrepo;
pub use repair::{Lost, Restorer, by_version, file_times, records_beside, repair_repository};
pub use report::Verified;
