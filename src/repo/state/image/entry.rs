//! What a snapshot knows of one container image, and where its files lie.
//!
//! An image's record lies at its version tag, `<image>/manifests/<version>-<target>`. Blobs are named by their
//! digest, and shared by all images of a subrepo.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Result, Target, path};
use crate::store::{FileRef, headers};

/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImageEntry {
    /// The distro whose packages it holds.
    pub distro: String,
    pub targets: BTreeSet<Target>,
    /// The manifest's exact text, from which each tag is written.
    pub manifest: String,
    /// The configuration, then the layers.
    pub blobs: Vec<ImageBlob>,
}

/// Repositories store these field names, and `--json` prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ImageBlob {
    pub sha256: Digest,
    pub size: u64,
}

impl ImageBlob {
    /// A manifest's configuration, then its layers.
    pub fn listed_in(manifest: &str) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Descriptor<'a> {
            digest: &'a str,
            size: u64,
        }
        #[derive(Deserialize)]
        struct Manifest<'a> {
            #[serde(borrow)]
            config: Descriptor<'a>,
            layers: Vec<Descriptor<'a>>,
        }
        let Manifest { config, layers } = serde_json::from_str(manifest)?;
        let blob = |Descriptor { digest, size }| {
            Ok(Self { sha256: digest.strip_prefix("sha256:").unwrap_or_default().parse()?, size })
        };
        [config].into_iter().chain(layers).map(blob).collect()
    }

    /// The blob's file, for a subrepo in `folder`.
    pub fn file_ref(&self, folder: &str) -> FileRef {
        let path = format!("{folder}/{}", blob_path(self.sha256));
        FileRef { path, size: Some(self.size), checksum: self.sha256.into() }
    }
}

pub const BLOB_FOLDER: &str = "blobs/sha256";

/// A blob's path in its subrepo.
pub fn blob_path(digest: Digest) -> String {
    format!("{BLOB_FOLDER}/{digest}")
}

/// The names in the path of an image's record.
pub struct ImagePath<'a> {
    pub name: &'a str,
    pub version_tag: &'a str,
    /// `7.14-gfx942`, for `7.14.0rc1-gfx942`.
    pub series_tag: String,
}

impl<'a> ImagePath<'a> {
    pub fn parse(path: &'a str) -> Option<Self> {
        let (name, version_tag) = path.split_once("/manifests/")?;
        let (version, target) = version_tag.split_once('-')?;
        let (end_of_series, _) = version.match_indices('.').nth(1)?;
        let series_tag = format!("{}-{target}", &version[..end_of_series]);
        (name != "blobs" && !name.contains('/') && !version_tag.contains('/')).then_some(Self {
            name,
            version_tag,
            series_tag,
        })
    }
}

/// A tag's path in its subrepo.
pub fn tag_path(image: &str, tag: &str) -> String {
    format!("{image}/manifests/{tag}")
}

/// What a message calls the record at this path: a package by its file's name, and an image as `sdk:7.14.0-gfx942`.
pub fn shown_name(record_path: &str) -> String {
    match path::folder(record_path).strip_suffix("/manifests").filter(|_| !headers::is_package(record_path)) {
        Some(image) => format!("{}:{}", path::name(image), path::name(record_path)),
        None => path::name(record_path).into(),
    }
}
