//! The file systems that builds run in: making them, entering them, and finding programs and libraries in them.
//! `layers/` has a file for each kind of layer.

mod base;
mod compose;
mod in_place;
mod layers;
pub mod libraries;
mod lock;
mod of_the_machine;
mod overlay;
mod provider;
mod roots;
mod sandbox;
pub mod toolchain;

pub use base::{Access, Base, BaseLayers, StoredLayer, ready_base};
pub use layers::layer_materials;
pub use lock::{
    PinChange, Unpinned, describe_roots, pin_all_roots, pin_changes, pin_root, refuse_if_locked, roots_to_update,
    stale_roots, unpinned_roots,
};
pub use overlay::Overlay;
pub use roots::{RootState, Roots};
pub use sandbox::{Sandbox, WORK_FOLDER};
