//! TODO

mod batch;
mod draft;
mod epochs;
mod garbage;
pub mod import;
mod publisher;
mod recover;
mod restore;

pub use draft::Draft;
pub use garbage::Garbage;
pub use publisher::Publisher;
pub use recover::{REMOVAL, ROLLBACK};
pub use restore::{restore_indexes, unsound};
