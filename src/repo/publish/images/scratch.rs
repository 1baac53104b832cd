//! Where `pack` writes blobs on their way into a repository.

use std::path::PathBuf;

use crate::model::Result;
use crate::pack::oci::{Blob, BlobStore};
use crate::repo::state::ImageBlob;
use crate::store::WritableStorage;

pub struct ScratchBlobs<'a> {
    pub storage: &'a dyn WritableStorage,
    /// Whether a blob need not be written.
    pub has: &'a (dyn Fn(&ImageBlob) -> Result<bool> + Sync),
}

impl BlobStore for ScratchBlobs<'_> {
    fn has(&self, blob: &Blob) -> Result<bool> {
        (self.has)(&ImageBlob { sha256: blob.digest, size: blob.size })
    }

    fn new_file(&self, name: &str) -> Result<PathBuf> {
        self.storage.new_scratch_file(name)
    }
}
