//! Where an image's manifests and blobs are read from.

use std::path::PathBuf;

use oci_client::manifest::OciDescriptor;

use crate::model::{Digest, Error, Result};

/// Whatever is asked for by digest is verified against it.
pub trait ImageStore {
    /// The manifest or index that the image's name refers to now.
    fn named_manifest(&self) -> Result<Vec<u8>>;
    fn manifest(&self, digest: Digest) -> Result<Option<Vec<u8>>>;
    fn blob(&self, descriptor: &OciDescriptor) -> Result<PathBuf>;
}

pub fn digest_of(text: &str) -> Result<Digest> {
    text.strip_prefix("sha256:").and_then(|hex| hex.parse().ok()).ok_or_else(|| {
        Error::input(format!("the image names a part by {text:?}, which is no SHA-256 digest"))
            .help("copy it with `skopeo copy --format oci`")
    })
}

pub fn damaged(digest: Digest) -> Error {
    Error::job(format!("the image's part sha256:{digest} does not have that digest"))
        .help("it was damaged or changed; get the image from its maker again")
}
