//! What visitors get beside the indexes: the install page, client configs, a Spack repository, and the server.

mod debuginfod;
pub mod files;
mod instructions;
mod page;
mod public_files;
mod redirects;
mod registry;
pub mod server;
mod spack;
mod wheel_list;

pub use instructions::{Commands, ContainerTool, Image, Release, RepoClient, container, names_to_install};
