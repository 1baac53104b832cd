//! Sources, roots, the sandbox, build systems and cache keys: turns tasks into staged trees.

mod apt;
mod cache;
mod downloads;
mod exec;
mod libraries;
mod log;
mod outside;
mod root;
mod sandbox;
mod scan;
mod source;
pub mod toolchain;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use cache::record::StagedTree;
pub use cache::{Backlog, Inputs, Inventory, Item, Status, TaskState, backlog};
pub use exec::Outcome;
pub use libraries::SystemLibraries;
pub use root::{MachineNeed, RootState, Roots, needs_of};
pub use sandbox::Sandbox;

use crate::archive::ChunkCache;
use crate::model::{Progress, Result, Target};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::workspace::Root;

pub struct Builder<'a> {
    pub tasks: &'a [Task],
    /// The workspace's tasks whose source is a path, whatever is selected.
    pub local_tasks: &'a [Task],
    pub prefix: &'a str,
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
    pub jobs: usize,
    pub offline: bool,
    pub keep_going: bool,
    /// Files and folders that are never part of a source, such as the repository and the key.
    pub not_source: Vec<PathBuf>,
    /// If the files will be packed for some targets: large ones are then compressed as they are first read.
    pub packing: Option<(&'a ChunkCache<'a>, BTreeSet<Target>)>,
    /// Each task's inputs as a saved plan has them. The workspace must give the same.
    pub planned: Option<&'a BTreeMap<String, Inputs>>,
    pub worker: Option<Worker<'a>>,
}

impl<'a> Builder<'a> {
    pub fn roots(&self) -> Roots<'a> {
        Roots { cache: self.cache, offline: self.offline, progress: self.progress }
    }

    fn ready_root(&self, root: &Root) -> Result<PathBuf> {
        self.roots().ready(root)
    }

    fn downloads(&self) -> downloads::Downloads<'a> {
        downloads::Downloads { cache: self.cache, offline: self.offline }
    }
}

/// After a node fails, two attempts at one task can run at once, and locks may not reach from one
/// node to another. So a worker waits for no other, and has folders that no other uses.
#[derive(Clone, Copy)]
pub struct Worker<'a> {
    /// Where those lie, if the user says.
    pub scratch: Option<&'a Path>,
}
