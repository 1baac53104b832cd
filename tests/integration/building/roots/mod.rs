//! The root file systems that builds run in.

mod images;
mod layers;
mod lock;
mod oci;
mod overlaps;
mod trees;
