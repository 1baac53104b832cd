//! Pins that a cache keeps, so that a workspace with no lock file is resolved only once.

use std::path::PathBuf;

use crate::build::root::layers::layer_provider;
use crate::model::{Digest, Result};
use crate::store::cache::Cache;
use crate::sys::atomic;
use crate::workspace::{Layer, Pin, Root};

fn pin_path(layer: &Layer, cache: &Cache) -> Option<PathBuf> {
    let origin = layer_provider(layer).pin_origin(cache)?;
    Some(cache.path(format!("pins/{}", Digest::of_value(&(layer.request(), origin)))))
}

/// Gives each layer that has no pin the one that was last resolved for it, if any.
pub fn load_cached_pins(root: &mut Root, cache: &Cache) {
    for layer in root.layers_mut().iter_mut().filter(|layer| layer.pin.is_none()) {
        let path = pin_path(layer, cache).inspect(|path| Cache::mark_used(path));
        layer.pin = path.and_then(|path| serde_json::from_slice(&fs_err::read(path).ok()?).ok());
    }
}

pub fn cache_pin(layer: &Layer, pin: &Pin, cache: &Cache) -> Result<()> {
    pin_path(layer, cache).map_or(Ok(()), |path| atomic::write(&path, &serde_json::to_vec(pin)?))
}
