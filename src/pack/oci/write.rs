//! Writes the blobs and manifests of a run's images. A layer that several images hold is written once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::config;
use super::image::Image;
use super::layer::{Chunks, Digests, Layer, prepare};
use crate::archive::{ChunkCache, Codec, LAYER_TYPE_GZIP, LAYER_TYPE_ZSTD};
use crate::build::{BaseLayers, StoredLayer};
use crate::model::{Digest, Result};
use crate::pack::package::Package;

const MANIFEST_TYPE: &str = oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
const CONFIG_TYPE: &str = oci_client::manifest::IMAGE_CONFIG_MEDIA_TYPE;

#[derive(Clone, Debug)]
pub struct Blob {
    pub media_type: &'static str,
    pub digest: Digest,
    pub size: u64,
}

/// Where blobs go.
pub trait BlobStore: Sync {
    fn has(&self, blob: &Blob) -> Result<bool>;
    /// A path that is free to write a blob to.
    fn new_file(&self, name: &str) -> Result<PathBuf>;
}

pub struct WrittenImage {
    pub manifest: Vec<u8>,
    /// The configuration, then the layers.
    pub blobs: Vec<Blob>,
}

pub struct WrittenImages {
    /// In the order of the packages.
    pub images: Vec<WrittenImage>,
    /// The blobs that the store lacked.
    pub files: BTreeMap<Digest, PathBuf>,
}

/// A layer's files and their compression.
type LayerId = (Digest, &'static str);

fn media_type(image: &Image) -> &'static str {
    if image.compression.codec == Codec::Zstd { LAYER_TYPE_ZSTD } else { LAYER_TYPE_GZIP }
}

fn stored_layers(image: &Image) -> &[StoredLayer] {
    match image.base.as_ref().map(|base| &base.layers) {
        Some(BaseLayers::Stored(layers)) => layers,
        _ => &[],
    }
}

/// A layer that the cache knows and the store has is not even read.
pub fn write_images(packages: &[&Package], chunks: &dyn Chunks, store: &dyn BlobStore) -> Result<WrittenImages> {
    let images = Vec::from_iter(packages.iter().filter_map(|&package| Some((package, package.image.as_deref()?))));
    let mut distinct = BTreeMap::<LayerId, (&Layer, &ChunkCache<'_>)>::new();
    for (_, image) in &images {
        let chunks = chunks.with(image.compression);
        distinct.extend(image.written_layers().map(|layer| ((layer.key, media_type(image)), (&**layer, chunks))));
    }
    let is_there =
        |(_, media_type): LayerId, Digests { digest, size, .. }| store.has(&Blob { media_type, digest, size });
    let kept = |(&id, (layer, chunks)): (&LayerId, &(&Layer, &ChunkCache<'_>))| match layer.known(chunks) {
        Some(known) => is_there(id, known).map(|is_there| is_there.then_some((id, known))).transpose(),
        None => None,
    };
    let mut digests = distinct.par_iter().filter_map(kept).collect::<Result<BTreeMap<LayerId, Digests>>>()?;
    distinct.retain(|id, _| !digests.contains_key(id));
    prepare(distinct.values().copied())?;

    let write = |(id, (layer, chunks)): (LayerId, (&Layer, &ChunkCache<'_>))| {
        let file = store.new_file(&format!("layer-{}.{}", layer.key, chunks.compression.codec.extension()))?;
        let digests = layer.write(fs_err::File::create(&file)?, chunks)?;
        if is_there(id, digests)? {
            fs_err::remove_file(&file)?;
            return Ok((id, digests, None));
        }
        Ok((id, digests, Some(file)))
    };
    let layers = Vec::from_iter(distinct).into_par_iter().with_max_len(1).map(write).collect::<Result<Vec<_>>>()?;
    digests.extend(layers.iter().map(|(id, digests, _)| (*id, *digests)));
    let files = layers.into_iter().filter_map(|(_, digests, file)| Some((digests.digest, file?))).collect();

    let mut written = WrittenImages { images: Vec::new(), files };
    let mut seen = BTreeSet::new();
    for (package, image) in images {
        let (config, one) = describe(package, image, &digests)?;
        let mut add = |blob: &Blob, write: &dyn Fn(&Path) -> Result<()>| -> Result<()> {
            if seen.insert(blob.digest) && !written.files.contains_key(&blob.digest) && !store.has(blob)? {
                let file = store.new_file(&format!("blob-{}", blob.digest))?;
                write(&file)?;
                written.files.insert(blob.digest, file);
            }
            Ok(())
        };
        add(&one.blobs[0], &|file| Ok(fs_err::write(file, &config)?))?;
        for (blob, layer) in one.blobs[1..].iter().zip(stored_layers(image)) {
            add(blob, &|file| layer.copy_to(file, chunks.with(image.compression).cache))?;
        }
        written.images.push(one);
    }
    Ok(written)
}

/// The configuration's bytes, and the manifest that lists them.
fn describe(package: &Package, image: &Image, digests: &BTreeMap<LayerId, Digests>) -> Result<(Vec<u8>, WrittenImage)> {
    let of_base = |&StoredLayer { media_type, digest, size, diff_id, .. }| (Blob { media_type, digest, size }, diff_id);
    let ours = image.written_layers().map(|layer| {
        let Digests { digest, size, diff_id } = digests[&(layer.key, media_type(image))];
        (Blob { media_type: media_type(image), digest, size }, diff_id)
    });
    let layers = Vec::from_iter(stored_layers(image).iter().map(of_base).chain(ours));
    let config = serde_json::to_vec(&config::config(package, image, layers.iter().map(|(_, diff_id)| *diff_id)))?;
    let first = Blob { media_type: CONFIG_TYPE, digest: Digest::of(&config), size: config.len() as u64 };
    let blobs = Vec::from_iter([first].into_iter().chain(layers.into_iter().map(|(blob, _)| blob)));
    let descriptor = |blob: &Blob| json!({ "mediaType": blob.media_type, "digest": format!("sha256:{}", blob.digest), "size": blob.size });
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": descriptor(&blobs[0]),
        "layers": blobs[1..].iter().map(descriptor).collect::<Value>(),
        "annotations": config::labels(package, image),
    });
    Ok((config, WrittenImage { manifest: serde_json::to_vec(&manifest)?, blobs }))
}
