//! The ways to install that need no root: wheels, tarballs, modulefiles and Spack. Also what shells and editors are told.

mod commands;
mod describing;
mod index;
mod links;
mod modules;
pub mod python;
mod relocating;
mod spack;
pub mod starter;
mod wheels;
