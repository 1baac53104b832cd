//! Formats that are compressed alike share their chunks.

use std::collections::BTreeMap;

use super::oci::{Chunks, Image};
use super::package::Package;
use super::registry;
use crate::archive::{ChunkCache, Codec, Compression};
use crate::model::{Entry, Format, Result};
use crate::store::cache::Cache;
use crate::workspace::{Matrix, Output};

pub struct Compressors<'a> {
    output: &'a Output,
    chunks: [ChunkCache<'a>; 2],
}

impl<'a> Compressors<'a> {
    pub fn new(cache: &'a Cache, matrix: &'a Matrix) -> Self {
        let chunks = |codec| ChunkCache::new(cache, Compression { codec, ..matrix.output.packages });
        Self { output: &matrix.output, chunks: [Codec::Zstd, Codec::Gzip].map(chunks) }
    }

    /// Compresses the large files of all packages at once, so that writing a package only joins chunks.
    pub fn prepare<'p>(&self, packages: impl Iterator<Item = &'p Package> + Clone) -> Result<()> {
        let images = packages.clone().filter_map(|package| package.image.as_deref());
        for chunks in &self.chunks {
            let images = images.clone().filter(|image| image.compression == chunks.compression);
            let layers = BTreeMap::from_iter(images.flat_map(Image::written_layers).map(|layer| (layer.key, layer)));
            let unknown = layers.into_values().filter(|layer| layer.known(chunks).is_none());
            chunks.prepare(unknown.flat_map(|layer| layer.files.iter()).filter_map(Entry::content))?;
        }
        Format::ALL.iter().try_for_each(|&format| {
            let packages = packages.clone().filter(|package| package.format == format);
            let files = packages.flat_map(|package| package.files.iter().chain(package.system.iter()));
            self.of(format).prepare(files.filter_map(Entry::content))
        })
    }

    pub fn of(&self, format: Format) -> &ChunkCache<'_> {
        self.with(registry::package_format(format).compression(self.output))
    }
}

impl Chunks for Compressors<'_> {
    fn with(&self, compression: Compression) -> &ChunkCache<'_> {
        &self.chunks[usize::from(compression.codec == Codec::Gzip)]
    }
}
