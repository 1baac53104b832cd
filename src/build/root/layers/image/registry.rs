//! An image in a registry.

use std::io::Write;
use std::path::PathBuf;

use futures_util::TryStreamExt;
use oci_client::manifest::{self, OciDescriptor};
use oci_client::{Reference, RegistryOperation};

use super::store::{ImageStore, damaged, digest_of};
use crate::build::root::provider::LayerContext;
use crate::model::{Digest, Error, Result, limits};
use crate::store::registry::Connection;

const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
];

pub struct Registry<'a> {
    connection: Connection,
    context: &'a LayerContext<'a>,
}

impl<'a> Registry<'a> {
    pub fn connect(reference: &Reference, context: &'a LayerContext<'a>) -> Result<Self> {
        context.downloads.refuse_if_offline("this image is not in the cache")?;
        Ok(Self { connection: Connection::open(reference, RegistryOperation::Pull, false)?, context })
    }

    fn pull_manifest(&self, reference: &Reference) -> Result<Option<Vec<u8>>> {
        let found = self.connection.request(async || {
            self.connection.client.pull_manifest_raw(reference, &self.connection.auth, &MANIFEST_TYPES).await
        })?;
        found.map(|(bytes, _)| limits::IMAGE_MANIFEST.check(bytes.len() as u64).map(|()| bytes.to_vec())).transpose()
    }
}

impl ImageStore for Registry<'_> {
    fn named_manifest(&self) -> Result<Vec<u8>> {
        self.pull_manifest(&self.connection.reference)?.ok_or_else(|| {
            Error::input(format!("the registry has no image {}", self.connection.reference.whole()))
                .help("check its name and tag; `skopeo list-tags` lists the tags")
        })
    }

    /// The client checks the digest.
    fn manifest(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        self.pull_manifest(&self.connection.reference.clone_with_digest(format!("sha256:{digest}")))
    }

    fn blob(&self, descriptor: &OciDescriptor) -> Result<PathBuf> {
        let (digest, downloads) = (digest_of(&descriptor.digest)?, self.context.downloads);
        if let Some(path) = downloads.find(digest) {
            return Ok(path);
        }
        limits::ARCHIVE_UNPACKED.check(descriptor.size.unsigned_abs())?;
        let partial = self.context.cache.temporary()?.into_temp_path();
        let pull = async || {
            // Passing only the digest keeps the client from following URLs in the manifest.
            let mut stream = self
                .connection
                .client
                .pull_blob_stream(&self.connection.reference, descriptor.digest.as_str())
                .await?
                .stream;
            let (mut file, mut left) = (fs_err::File::create(&partial)?, descriptor.size);
            while let Some(bytes) = stream.try_next().await?.filter(|_| left >= 0) {
                left -= bytes.len() as i64;
                file.write_all(&bytes)?;
            }
            Ok(())
        };
        self.connection
            .request(pull)?
            .ok_or_else(|| Error::job(format!("the registry lacks the image's blob sha256:{digest}")))?;
        downloads.keep(&partial)?;
        downloads.find(digest).ok_or_else(|| damaged(digest))
    }
}
