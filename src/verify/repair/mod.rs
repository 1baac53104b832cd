//! Repairs a repository: its state from what is signed, and its files from intact copies.

mod copies;
mod heads;
mod repack;
mod run;
mod settings;

pub use copies::{Lost, Restorer};
pub use repack::{by_version, file_times, records_beside};
pub use run::repair_repository;
