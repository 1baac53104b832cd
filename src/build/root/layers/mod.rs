//! A file or folder for each kind of layer. `apt_packages.rs` has what `debian` and `debs` share, and
//! `shared.rs` moves made layers through a bucket.

mod apt_packages;
mod conda;
mod debian;
mod debs;
mod image;
mod path;
mod shared;
mod tarball;

pub use self::image::{KeptImage, digest_of, keep_image};
pub use self::shared::{download_layer, upload_layer};
use super::provider::{LayerMaterial, LayerProvider};
use crate::workspace::{Layer, LayerKind};

pub fn layer_provider(layer: &Layer) -> Box<dyn LayerProvider + '_> {
    match &layer.kind {
        LayerKind::Debian(wanted) => Box::new(debian::DebianLayer(wanted)),
        LayerKind::Debs(wanted) => Box::new(debs::DebsLayer(wanted)),
        LayerKind::Conda { specs, glibc } => Box::new(conda::CondaLayer { specs, glibc: *glibc }),
        LayerKind::Image(wanted) => Box::new(image::ImageLayer(wanted)),
        LayerKind::Path(folder) => Box::new(path::PathLayer(folder)),
        LayerKind::Tarball(archive) => Box::new(tarball::TarballLayer(archive)),
        LayerKind::Download { url, sha256 } => Box::new(tarball::DownloadLayer { url, sha256 }),
    }
}

/// What provenance lists for a layer.
pub fn layer_materials(layer: &Layer) -> Vec<LayerMaterial> {
    layer.pin.as_ref().map(|pin| layer_provider(layer).materials(pin)).unwrap_or_default()
}
