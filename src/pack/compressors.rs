//! Formats that are compressed alike share their chunks.

use crate::archive::{ChunkCache, Codec, Compression};
use crate::model::{Entry, Format, Package, Result};
use crate::store::cache::Cache;
use crate::workspace::Matrix;

pub struct Compressors<'a> {
    of_format: [Compression; 4],
    chunks: [ChunkCache<'a>; 2],
}

impl<'a> Compressors<'a> {
    pub fn new(cache: &'a Cache, matrix: &Matrix) -> Self {
        let (packages, tarballs) = (matrix.output.packages, matrix.output.tarballs);
        let [zstd, gzip] = [Codec::Zstd, Codec::Gzip].map(|codec| Compression { codec, ..packages });
        Self {
            of_format: [packages, packages, tarballs, gzip],
            chunks: [zstd, gzip].map(|compression| ChunkCache::new(cache, compression)),
        }
    }

    /// Compresses all that these need at once, so that packing only splices.
    pub fn prepare<'p>(&self, packages: impl Iterator<Item = &'p Package> + Clone) -> Result<()> {
        Format::ALL.into_iter().try_for_each(|format| {
            let files =
                packages.clone().filter(|package| package.format == format).flat_map(|package| package.files.iter());
            self.of(format).prepare(files.filter_map(Entry::content))
        })
    }

    pub fn of(&self, format: Format) -> &ChunkCache<'a> {
        &self.chunks[usize::from(self.of_format[format as usize].codec == Codec::Gzip)]
    }
}
