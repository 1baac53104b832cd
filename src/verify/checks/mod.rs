//! The checks that every `verify` runs.

mod conflicts;
mod files;
mod findings;
mod open;
mod provenance;
mod repository;
mod state;

pub use files::installed_paths;
pub use findings::Findings;
