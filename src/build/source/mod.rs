//! TODO

pub mod artifacts;
mod fetch;
mod git;
