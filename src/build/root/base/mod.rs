//! The base of an image that we make: another image's layers as they are, or a root made into one layer.

mod bytecode;
mod contents;
mod stored;
mod tree;

pub use self::contents::{Access, Base, BaseLayers, StoredLayer};
use super::roots::{Roots, only_layer};
use crate::model::Result;
use crate::workspace::{LayerKind, Root};

/// Fetches and unpacks what the cache lacks.
pub fn ready_base(roots: Roots<'_>, root: &Root) -> Result<Base> {
    match only_layer(root).map(|layer| (layer, &layer.kind)) {
        Some((layer, LayerKind::Image(image))) => {
            stored::base(roots, root, layer, image).map_err(|error| error.at(&layer.span))
        }
        _ => tree::base(roots, root).map_err(|error| error.at(&root.span)),
    }
}
