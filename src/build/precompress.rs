//! Compresses large files while a scan hashes them, so that packing need not read them again.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::scan::LargeFileReader;
use crate::archive::{ChunkCache, hash_and_compress};
use crate::model::{Digest, Progress, Result, Silent, Target};
use crate::plan::Task;

#[derive(Clone, Copy)]
pub struct Precompressor<'a> {
    /// Each cache, with a root whose builds will be packed with it.
    pub chunks: &'a [(&'a str, &'a ChunkCache<'a>)],
    /// The targets that will be packed.
    pub targets: &'a BTreeSet<Target>,
}

struct TaskPrecompressor<'a> {
    chunks: Vec<&'a ChunkCache<'a>>,
    targets: Option<&'a BTreeSet<Target>>,
    progress: &'a dyn Progress,
}

impl<'a> Precompressor<'a> {
    /// For a task that is running, and so has its own place in the progress.
    pub fn for_running(self, task: &Task) -> Box<dyn LargeFileReader + 'a> {
        self.for_task(task, &Silent)
    }

    pub fn for_task(self, task: &Task, progress: &'a dyn Progress) -> Box<dyn LargeFileReader + 'a> {
        let chunks =
            self.chunks.iter().filter(|(root, _)| *root == task.root.name).map(|(_, chunks)| *chunks).collect();
        Box::new(TaskPrecompressor { chunks, targets: task.target.map(|_| self.targets), progress })
    }
}

impl LargeFileReader for TaskPrecompressor<'_> {
    fn wants(&self, name: &str, size: u64) -> bool {
        !self.chunks.is_empty()
            && self.chunks.iter().all(|chunks| chunks.is_surely_new(size))
            && self.targets.zip(Target::named_in(name)).is_none_or(|(targets, target)| targets.contains(&target))
    }

    fn digests(&self, files: &[(PathBuf, u64)]) -> Result<Vec<Digest>> {
        hash_and_compress(&self.chunks, files, self.progress)
    }
}
