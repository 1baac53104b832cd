//! TODO

mod checked;
mod file;
mod image;
mod lock_file;

pub use checked::{AptPackages, AptSource, Layer, LayerKind, Root, RootKind, roots};
pub use file::RootTable;
pub use image::Image;
pub use lock_file::{LOCK_FILE, Pin, PinnedPackage, Pins};
