//! Where bytes live: atomic files, locks, the content cache, and the places that hold a repository.

pub mod atomic;
mod cache;
mod folder;
pub mod http;
mod lock;
mod memo;
pub mod process;
mod site;

pub use cache::Cache;
pub use folder::Folder;
pub use lock::Lock;
pub use memo::Memo;
pub use site::{Readable, Site, Upload, read_limited};

/// The place that `--out` names.
pub fn open_site(location: &str) -> crate::model::Result<Box<dyn Site>> {
    Ok(Box::new(Folder::new(std::path::Path::new(location))))
}
