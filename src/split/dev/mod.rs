//! What is particular to packages of development files.

mod dependencies;
mod linking;

pub use dependencies::used_packages;
pub use linking::is_for_linking;
