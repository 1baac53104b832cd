//! Formats that are compressed alike share their pieces.

use crate::archive::{Codec, Compression, Pieces};
use crate::model::{Entry, Format, Package, Result};
use crate::store::Cache;
use crate::workspace::Matrix;

pub struct Compressors<'a> {
    of_format: [Compression; 4],
    pieces: [Pieces<'a>; 2],
}

impl<'a> Compressors<'a> {
    pub fn new(cache: &'a Cache, matrix: &Matrix) -> Self {
        let (packages, tarballs) = (matrix.output.packages, matrix.output.tarballs);
        let [zstd, gzip] = [Codec::Zstd, Codec::Gzip].map(|codec| Compression { codec, ..packages });
        Self {
            of_format: [packages, packages, tarballs, gzip],
            pieces: [zstd, gzip].map(|compression| Pieces::new(cache, compression)),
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

    pub fn of(&self, format: Format) -> &Pieces<'a> {
        &self.pieces[usize::from(self.of_format[format as usize].codec == Codec::Gzip)]
    }
}
