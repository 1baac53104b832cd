//! Builds that did not finish: finding the folders that they left, and opening a shell in one.

mod mark;
mod shell;

pub use mark::Attempt;
pub use shell::Shell;
