//! The commands that look inside a recipe's builds.

pub mod files;
pub mod log;
pub mod shell;
pub mod why;
