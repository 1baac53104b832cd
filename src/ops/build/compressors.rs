//! Formats that are compressed alike share their pieces.

use crate::archive::{Codec, Compression, Pieces};
use crate::model::Format;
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

    pub fn of(&self, format: Format) -> &Pieces<'a> {
        &self.pieces[usize::from(self.of_format[format as usize].codec == Codec::Gzip)]
    }
}
