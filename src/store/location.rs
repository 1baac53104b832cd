//! Opens the storage that a path or URL names.

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::bucket::Bucket;
use super::folder::Folder;
use super::http::{self, Retry, WebOptions};
use super::storage::{Storage, WritableStorage};
use super::throttle::{Throttle, Throttled};
use super::web::Web;
use crate::model::{Error, Result};

/// The folder that a path or a `file://` address names.
pub fn folder_of(location: &str) -> Option<PathBuf> {
    match location.split_once("://") {
        None => Some(location.into()),
        Some(("file", path)) => {
            Some(std::ffi::OsString::from_vec(percent_encoding::percent_decode_str(path).collect()).into())
        }
        Some(_) => None,
    }
}

/// A folder or a bucket.
pub fn open_writable(location: &str, retry: Retry) -> Result<Box<dyn WritableStorage>> {
    match folder_of(location) {
        Some(folder) => Ok(Box::new(Folder::new(&folder))),
        None if location.starts_with("s3://") => Ok(Box::new(Bucket::new(location, retry)?)),
        None => Err(Error::input(format!("cannot publish to {}", http::shown(location)))
            .help("name a folder, or s3://bucket/prefix")),
    }
}

/// A folder, a bucket or a web address. Of the options, only the rate applies to the first two.
pub fn open_storage(location: &str, options: &WebOptions) -> Result<Box<dyn Storage>> {
    let storage: Box<dyn Storage> = match location.split_once("://") {
        Some(("http" | "https", _)) => return Ok(Box::new(Web::new(location, options)?)),
        // As the name of a folder, it would be shown with its secrets.
        None if has_secret(location) && !Path::new(location).exists() => {
            return Err(Error::input("the repository is no folder, and no address").help("put `https://` before it"));
        }
        None | Some(("file" | "s3", _)) => open_writable(location, options.retry)?,
        Some(_) => {
            return Err(Error::input(format!("cannot read {}", http::shown(location)))
                .help("name a folder, an http or https address, or s3://bucket/prefix"));
        }
    };
    Ok(match options.limit_rate {
        Some(_) => Box::new(Throttled(storage, Throttle::new(options.limit_rate).into())),
        None => storage,
    })
}

fn has_secret(location: &str) -> bool {
    let has_password = location.split_once('@').is_some_and(|(login, _)| login.contains(':'));
    has_password || location.split_once('?').is_some_and(|(_, query)| query.contains('='))
}
