//! Where a recipe gets its files, and the recipes that come with rockpkg.

mod artifacts;
mod downloads;
pub mod git;
mod local;
mod pins;
mod rocm;
mod templates;
