//! The ways to install that need no root: wheels, modulefiles and Spack. Also what shells and editors are told.

#[path = "../harness/mod.rs"]
mod harness;

mod describing;
mod index;
mod modules;
mod python;
mod spack;
mod starter;
mod wheels;
