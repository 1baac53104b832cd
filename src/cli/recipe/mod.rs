//! The commands that look inside a recipe's builds.

pub mod log;
pub mod shell;
