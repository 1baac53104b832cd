//! Anyone's deb: what it declares, and whether dpkg and apt will accept it.

pub mod control;
pub mod members;
mod parse;

pub use parse::{Deb, field, file_paths, identity, paragraph, read};
