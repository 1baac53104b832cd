//! The jobs that look inside a recipe's builds. None opens a key or changes a repository.

mod commands;
mod log;
mod selected;
mod shell;

pub use commands::{about_its_recipe, with_commands};
pub use log::logs;
pub use shell::{ShellOptions, shell};
