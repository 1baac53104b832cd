//! Formats that are compressed alike share their chunks.

use std::collections::BTreeMap;

use super::oci::Chunks;
use super::package::Package;
use super::registry;
use crate::archive::{ChunkCache, Codec, Compression, prepare_chunks};
use crate::model::{Entry, FileList, Format, Progress, Result};
use crate::plan::Plan;
use crate::store::cache::Cache;
use crate::workspace::{Matrix, Output};

pub struct Compressors<'a> {
    output: &'a Output,
    chunks: [ChunkCache<'a>; Codec::ALL.len()],
}

impl<'a> Compressors<'a> {
    pub fn new(cache: &'a Cache, matrix: &'a Matrix) -> Self {
        let chunks = |codec| ChunkCache::new(cache, Compression { codec, ..matrix.output.packages });
        Self { output: &matrix.output, chunks: Codec::ALL.map(chunks) }
    }

    /// Each compression that the plan's packages will need, with the root that their files are built in.
    pub fn by_root<'p>(&self, plan: &'p Plan<'_>) -> Vec<(&'p str, &ChunkCache<'_>)> {
        let native = plan.columns.iter().map(|column| (column, self.of(column.distro.manager.format())));
        let formats = self.output.formats.iter().filter(|format| format.is_portable() && !plan.is_partial());
        let portable = formats.filter_map(|&format| Some((plan.portable.as_ref()?, self.of(format))));
        let images = plan.images.iter().map(|image| (&image.column, self.with(image.wanted.compression)));
        let all = native.chain(portable).chain(images).map(|(column, chunks)| (column.distro.root.as_str(), chunks));
        BTreeMap::from_iter(all.map(|pair| ((pair.0, pair.1.compression.codec), pair))).into_values().collect()
    }

    /// Compresses the large files of all packages at once, so that writing a package only joins chunks.
    pub fn prepare<'p>(
        &self,
        packages: impl Iterator<Item = &'p Package> + Clone,
        progress: &dyn Progress,
    ) -> Result<()> {
        let images = packages.clone().filter_map(|package| package.image.as_deref());
        let layers = images.flat_map(|image| {
            image
                .written_layers()
                .map(|layer| ((layer.key, image.compression.codec), (layer, self.with(image.compression))))
        });
        let layers = BTreeMap::from_iter(layers).into_values().filter(|(layer, chunks)| layer.known(chunks).is_none());
        let of_packages = packages
            .flat_map(|package| [&*package.files, &package.system].map(|files| (files, self.of(package.format))));
        let lists = layers.map(|(layer, chunks)| (&layer.files as &FileList, chunks)).chain(of_packages);
        let contents = lists
            .flat_map(|(files, chunks)| files.iter().filter_map(Entry::content).map(move |content| (content, chunks)));
        prepare_chunks(contents, progress)
    }

    pub fn of(&self, format: Format) -> &ChunkCache<'_> {
        self.with(registry::package_format(format).compression(self.output))
    }
}

impl Chunks for Compressors<'_> {
    fn with(&self, compression: Compression) -> &ChunkCache<'_> {
        &self.chunks[compression.codec as usize]
    }
}
