//! The commands that the install page and `build` show.
//!
//! The page passes placeholders such as `@BASE@` for most strings, so nothing here reads one.

mod client;
mod commands;
#[allow(dead_code)]
mod container;
mod names;
#[allow(dead_code)]
mod portable;

pub use client::{Release, RepoClient};
pub use commands::Commands;
#[allow(unused_imports)]
pub use container::{ContainerTool, Image, container};
pub use names::names_to_install;
#[allow(unused_imports)]
pub use portable::{PythonTool, Wheels, spack, tarball, wheels};
