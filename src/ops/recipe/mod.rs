//! The jobs that look inside a recipe's builds. None opens a key or changes a repository.

mod commands;
mod files;
mod log;
mod results;
mod selected;
mod shell;
mod why;

pub use commands::{about_its_recipe, with_commands};
pub use files::{Listing, files};
pub use log::logs;
pub use shell::{ShellOptions, shell};
pub use why::{Explanation, why};
