//! Sources, roots, the sandbox, build systems and cache keys: turns tasks into staged trees.

mod artifacts;
mod debian;
mod fetch;
mod git;
pub mod inventory;
mod key;
mod libraries;
mod log;
mod record;
mod relocate;
mod root;
mod run;
mod sandbox;
mod scan;
mod schedule;
pub mod toolchain;
mod work;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use key::{Status, Survey};
pub use libraries::{LIBRARY_FOLDERS, SystemLibraries};
pub use record::Stage;
pub use root::RootState;
pub use schedule::Outcome;

use crate::archive::Pieces;
use crate::model::{Progress, Target};
use crate::plan::Task;
use crate::store::Cache;

pub struct Builder<'a> {
    pub tasks: &'a [Task],
    pub prefix: &'a str,
    pub cache: &'a Cache,
    pub progress: &'a dyn Progress,
    pub jobs: usize,
    pub offline: bool,
    pub keep_going: bool,
    /// Files and folders that are never part of a source, such as the repository and the key.
    pub not_source: Vec<PathBuf>,
    /// If the files will be packed for some targets: large ones are then compressed as they are first read.
    pub packing: Option<(&'a Pieces<'a>, BTreeSet<Target>)>,
}
