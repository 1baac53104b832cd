//! Keeps mirrors up to date.

mod update;

pub use update::update;
