//! The matrix's `[roots]`, and the lock file that pins their layers.

mod image;
mod layer;
mod layer_kinds;
mod lock_file;
mod root;
mod schema;

pub use image::Image;
pub use layer::{AptPackages, AptSource, Layer, LayerKind};
pub use lock_file::{LOCK_FILE, Pin, PinnedPackage, Pins};
pub use root::{Root, RootKind, load_roots};
pub use schema::RootTable;
