//! The commands that the install page and `build` show.
//!
//! The page passes placeholders such as `@BASE@` for most strings, so nothing here reads one.

mod client;
mod commands;
mod container;
mod names;
mod portable;

pub use client::{Release, RepoClient};
pub use commands::Commands;
pub use container::{ContainerTool, Image, container};
pub use names::names_to_install;
pub use portable::{PythonTool, Wheels, spack, tarball, wheels};
