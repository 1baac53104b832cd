//! Opens the storage that a path or URL names.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::bucket::Bucket;
use super::folder::Folder;
use super::http;
use super::storage::{Storage, WritableStorage};
use super::web::Web;
use crate::model::{Error, Result};

/// A folder or a bucket.
pub fn open_writable(location: &str) -> Result<Box<dyn WritableStorage>> {
    match location.split_once("://") {
        None => Ok(Box::new(Folder::new(location.as_ref()))),
        Some(("file", path)) => {
            let path = std::ffi::OsString::from_vec(percent_encoding::percent_decode_str(path).collect());
            Ok(Box::new(Folder::new(&PathBuf::from(path))))
        }
        Some(("s3", _)) => Ok(Box::new(Bucket::new(location)?)),
        Some(_) => Err(Error::input(format!("cannot publish to {}", http::shown(location)))
            .help("name a folder, or s3://bucket/prefix")),
    }
}

/// A folder, a bucket or a web address.
pub fn open_storage(location: &str) -> Result<Box<dyn Storage>> {
    match location.split_once("://") {
        Some(("http" | "https", _)) => Ok(Box::new(Web(location.trim_end_matches('/').into()))),
        None | Some(("file" | "s3", _)) => Ok(open_writable(location)?),
        Some(_) => Err(Error::input(format!("cannot read {}", http::shown(location)))
            .help("name a folder, an http or https address, or s3://bucket/prefix")),
    }
}
