//! The root file systems that builds run in.

mod images;
mod layers;
pub mod lock;
pub mod oci;
mod overlaps;
mod trees;
