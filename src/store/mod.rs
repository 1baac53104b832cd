//! Where bytes live: atomic files, locks, the content cache, and the places that hold a repository.

pub mod atomic;
mod bucket;
mod cache;
pub mod cache_layout;
pub mod chroot;
pub mod credentials;
mod folder;
pub mod headers;
pub mod http;
mod location;
mod lock;
mod memo;
pub mod process;
mod promised;
mod site;
mod web;

pub use bucket::Client as BucketClient;
pub use cache::Cache;
pub use folder::{Folder, PARTIAL_DOWNLOADS};
pub use location::{open_readable, open_site};
pub use lock::Lock;
pub use memo::Memo;
pub use promised::Promised;
pub use site::{EntryFolder, Readable, Site, Upload, read_limited, transfers};
