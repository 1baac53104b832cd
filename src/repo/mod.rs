//! A repository: its snapshots, the rule of what is indexed, the indexes, and publishing them.

pub mod apt;
mod batch;
pub mod catalog;
mod checksums;
pub mod copy;
mod draft;
mod garbage;
mod index;
mod indexed;
pub mod instructions;
pub mod intake;
mod offers;
mod pip;
pub mod provenance;
mod publish;
mod reader;
mod record;
mod removal;
pub mod rpm_md;
mod served;
pub mod server;
mod shelf;
mod site;
mod snapshot;
mod upgrades;
pub mod verify;

pub use draft::Draft;
pub use garbage::Garbage;
pub use indexed::{BrokenPin, HeldBack, broken_pins};
pub use offers::Offers;
pub use publish::{Naming, Publisher};
pub use reader::{Repository, Settings, Showcase};
pub use record::{Listing, Own, Record};
pub use served::Served;
pub use shelf::{Shelf, ShelfKind};
pub use snapshot::{Area, Snapshot};
