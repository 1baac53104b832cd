//! TODO

pub mod files;
mod instructions;
mod page;
pub mod server;
mod spack;

pub use instructions::{Client, Commands, names_to_install};
