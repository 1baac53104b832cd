//! The build systems.

mod general;
mod native;
mod python;
mod recompiling;
