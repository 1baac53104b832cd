//! The ways to install that need no root: wheels, modulefiles and Spack. Also what shells and editors are told.

mod describing;
mod index;
mod modules;
mod python;
mod spack;
pub mod starter;
mod wheels;
