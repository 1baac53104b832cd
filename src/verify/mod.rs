//! TODO

pub mod against;
mod checks;
pub mod install;
pub mod rebuild;
mod repair;

pub use checks::{Findings, Kind, PublishedSubrepo};
pub use repair::{Lost, Restorer, restore_settings};
