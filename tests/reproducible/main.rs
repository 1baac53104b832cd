//! The same packages from anywhere, `verify --rebuild`, and the documents that say how a release was made.

#[path = "../harness/mod.rs"]
mod harness;

mod provenance;
mod rebuilding;
mod surroundings;
