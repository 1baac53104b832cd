//! Sources, build systems, roots and the build cache, on small payloads and loopback servers.

#[path = "../harness/mod.rs"]
mod harness;

mod artifacts;
mod cache;
mod deleting;
mod downloads;
mod failures;
mod git;
mod image_maker;
mod images;
mod isolation;
mod layers;
mod local;
mod lock;
mod needs;
mod overlaps;
mod rocm;
mod roots;
mod support;
mod systems;
mod templates;
