//! Changes a repository, in an order that keeps it serving if rockpkg is killed.

mod artifacts;
mod batch;
mod draft;
mod epochs;
mod garbage;
mod images;
mod import;
mod next_release;
mod publisher;
mod recover;
mod restore;
mod site_files;

pub use artifacts::{Added, Packer};
pub use draft::Draft;
pub use garbage::Garbage;
pub use images::scratch::ScratchBlobs;
pub use images::tags::write_tags;
pub use import::format_of;
pub use next_release::next_release;
pub use publisher::Publisher;
pub use recover::{REMOVAL, ROLLBACK};
pub use restore::{damaged_files, restore_indexes};
pub use site_files::{SiteFiles, mark_published, replace_if_changed};
