//! TODO

mod copy;
mod manifest;
mod state;
pub mod subset;
mod transfer;

pub use copy::Copier;
pub use manifest::{Lineage, Manifest, lineage};
pub use state::MirrorState;
pub use transfer::{Moved, Transfer};
