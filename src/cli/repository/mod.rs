//! The commands that work on a repository.

pub mod key;
pub mod mirror;
pub mod repo;
pub mod serve;
pub mod verify;
