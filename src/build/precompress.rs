//! Compresses large files while a scan hashes them, so that packing need not read them again.

use std::collections::BTreeSet;
use std::path::Path;

use super::scan::LargeFileReader;
use crate::archive::ChunkCache;
use crate::model::{Digest, Result, Target};
use crate::plan::Task;

#[derive(Clone, Copy)]
pub struct Precompressor<'a> {
    pub chunks: &'a ChunkCache<'a>,
    /// The targets that will be packed.
    pub targets: &'a BTreeSet<Target>,
}

struct TaskPrecompressor<'a> {
    precompressor: Precompressor<'a>,
    is_per_target: bool,
}

impl<'a> Precompressor<'a> {
    pub fn for_task(self, task: &Task) -> Box<dyn LargeFileReader + 'a> {
        Box::new(TaskPrecompressor { precompressor: self, is_per_target: task.target.is_some() })
    }
}

impl LargeFileReader for TaskPrecompressor<'_> {
    fn wants(&self, name: &str, size: u64) -> bool {
        let Precompressor { chunks, targets } = self.precompressor;
        chunks.is_surely_new(size)
            && (!self.is_per_target || Target::named_in(name).is_none_or(|target| targets.contains(&target)))
    }

    fn digests(&self, files: &[(&Path, u64)]) -> Result<Vec<Digest>> {
        self.precompressor.chunks.hash_and_compress(files)
    }
}
