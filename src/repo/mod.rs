//! A repository: its snapshots, the rule of what is indexed, the indexes, and publishing them.

pub mod apt;
mod checksums;
mod draft;
mod index;
mod indexed;
pub mod instructions;
mod publish;
mod reader;
mod record;
pub mod rpm_md;
mod shelf;
mod snapshot;
pub mod verify;

pub use draft::Draft;
pub use indexed::{BrokenPin, HeldBack, broken_pins};
pub use publish::{Naming, Publisher};
pub use reader::{Repository, Settings};
pub use record::{Listing, Own, Record};
pub use shelf::{Shelf, ShelfKind};
pub use snapshot::{Area, Snapshot};
