//! Sources, build systems, roots and the build cache, on small payloads and loopback servers.

mod cache;
pub mod ccache;
mod deleting;
mod failures;
mod isolation;
mod needs;
mod python_index;
pub mod roots;
pub mod sources;
pub mod support;
mod systems;
