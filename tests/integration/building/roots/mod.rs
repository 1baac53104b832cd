//! The root file systems that builds run in.

mod image_maker;
mod images;
mod layers;
mod lock;
mod overlaps;
mod trees;
