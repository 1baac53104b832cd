//! Where bytes live: atomic files, locks, the content cache, and the places that hold a repository.

mod bucket;
mod cache;
pub mod cache_layout;
mod file_ref;
mod folder;
pub mod headers;
pub mod http;
mod location;
mod stat_cache;
mod storage;
mod web;

pub use bucket::Client;
pub use cache::Cache;
pub use file_ref::FileRef;
pub use folder::{Folder, PARTIAL_DOWNLOADS};
pub use location::{open_storage, open_writable};
pub use stat_cache::StatCache;
pub use storage::{ReleaseFolder, Storage, Upload, WritableStorage, read_limited, transfers};
