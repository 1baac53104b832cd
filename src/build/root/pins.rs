//! Pins that a cache keeps, so that a workspace with no lock file is resolved only once.

use std::path::PathBuf;

use crate::build::scan::{file_digest, file_stat_cache};
use crate::model::{Digest, Result};
use crate::store::cache::Cache;
use crate::sys::atomic;
use crate::workspace::{Image, Layer, LayerKind, Pin};

/// Unlike a lock file, the cache tells apart one request to two hosts, and to two states of a local image.
fn path(layer: &Layer, cache: &Cache) -> Option<PathBuf> {
    let origin = match &layer.kind {
        LayerKind::Image(Image::Registry(reference)) => reference.whole(),
        LayerKind::Image(Image::Layout { path, is_archive, .. }) => {
            let stat_cache = file_stat_cache(cache);
            let digest =
                file_digest(&if *is_archive { path.clone() } else { path.join("index.json") }, &stat_cache).ok()?;
            stat_cache.save().ok().map(|()| digest.to_string())?
        }
        LayerKind::Debs(wanted) => wanted.repositories.iter().map(|source| source.line.as_str()).collect(),
        LayerKind::Conda { .. } => String::new(),
        // With no lock file, a bootstrapped root is named by its request.
        _ => return None,
    };
    Some(cache.path(format!("pins/{}", Digest::of_value(&(layer.request(), origin)))))
}

pub fn recall(layer: &Layer, cache: &Cache) -> Option<Pin> {
    let path = path(layer, cache)?;
    Cache::mark_used(&path);
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

pub fn remember(layer: &Layer, pin: &Pin, cache: &Cache) -> Result<()> {
    path(layer, cache).map_or(Ok(()), |path| atomic::write(&path, &serde_json::to_vec(pin)?))
}
