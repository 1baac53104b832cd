//! Formats that are compressed alike share their chunks.

use std::collections::BTreeMap;

use super::oci::{self, Chunks};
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
        let layers = images.flat_map(|image| {
            image.written_layers().map(|layer| {
                ((layer.key, image.compression.codec == Codec::Gzip), (&**layer, self.with(image.compression)))
            })
        });
        oci::prepare(
            BTreeMap::from_iter(layers).into_values().filter(|(layer, chunks)| layer.known(chunks).is_none()),
        )?;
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
