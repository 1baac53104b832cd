//! `repo push docker://`: a repository's images, copied to a registry.

mod blobs;
mod destination;
mod lookaside;
mod push;
mod target;

pub use destination::Destination;
pub use push::{PushRequest, Pushed, push_to_registry};
