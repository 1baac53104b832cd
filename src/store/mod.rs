//! One storage interface over a folder, a bucket and a web address; the content cache.

mod bucket;
pub mod cache;
mod file_ref;
mod folder;
pub mod headers;
pub mod http;
mod location;
pub mod registry;
mod storage;
mod throttle;
mod web;

pub use bucket::Client;
pub use file_ref::FileRef;
pub use folder::{Folder, PARTIAL_DOWNLOADS};
pub use http::{Retry, WebOptions};
pub use location::{folder_of, open_storage, open_writable};
pub use storage::{ReleaseFolder, Storage, Switch, Upload, WritableStorage};
