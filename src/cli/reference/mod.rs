//! The commands that describe rockpkg itself, for shells, `man` and editors.

pub mod completions;
pub mod man;
pub mod schema;
