//! An image whose manifest and blobs are all among the cache's downloads, as a base must be.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use oci_client::manifest::{OciDescriptor, OciImageManifest};

use super::store::{ImageStore, damaged, digest_of};
use crate::build::downloads::Downloads;
use crate::model::{Digest, Result, limits};
use crate::sys::read_limited;

pub struct Kept<'a>(pub Downloads<'a>);

fn blobs(manifest: &OciImageManifest) -> impl Iterator<Item = &OciDescriptor> {
    [&manifest.config].into_iter().chain(&manifest.layers)
}

impl Kept<'_> {
    /// It reads no layer.
    pub fn has(&self, pinned: Digest) -> bool {
        self.parsed_manifest(pinned).is_some_and(|manifest| blobs(&manifest).all(|blob| self.unchecked(blob).is_some()))
    }

    /// Takes from the bucket what `has` misses, and returns whether that was all.
    pub fn receive(&self, pinned: Digest) -> bool {
        if self.0.find(pinned).or_else(|| self.0.receive(pinned, None)).is_none() {
            return false;
        }
        let receive = |blob: &OciDescriptor| self.0.receive(digest_of(&blob.digest).ok()?, None);
        let is_here = |blob: &OciDescriptor| self.unchecked(blob).or_else(|| receive(blob)).is_some();
        self.parsed_manifest(pinned).is_some_and(|manifest| blobs(&manifest).all(is_here))
    }

    /// Gives the bucket all of an image that had to be fetched.
    pub fn share(&self, pinned: Digest) {
        let Some(manifest) = self.parsed_manifest(pinned) else { return };
        let digests = blobs(&manifest).filter_map(|blob| digest_of(&blob.digest).ok());
        digests.chain([pinned]).for_each(|digest| self.0.share(digest, None));
    }

    fn parsed_manifest(&self, pinned: Digest) -> Option<OciImageManifest> {
        serde_json::from_slice(&self.manifest(pinned).ok()??).ok()
    }

    fn unchecked(&self, blob: &OciDescriptor) -> Option<PathBuf> {
        self.0.find_unchecked(digest_of(&blob.digest).ok()?, blob.size.unsigned_abs())
    }

    /// Copies what is missing, and returns the layers' files. `bytes` are those of the manifest.
    pub fn add(&self, origin: &dyn ImageStore, manifest: &OciImageManifest, bytes: &[u8]) -> Result<Vec<PathBuf>> {
        let keep = |input: &mut dyn Read| {
            let mut file = self.0.cache.temporary()?;
            std::io::copy(input, &mut file)?;
            self.0.keep(&file.into_temp_path())
        };
        let file_of = |blob: &OciDescriptor| {
            if let Some(file) = self.unchecked(blob) {
                return Ok(file);
            }
            let (file, digest) = (origin.blob(blob)?, digest_of(&blob.digest)?);
            // A registry's blobs are among the downloads already.
            if self.unchecked(blob).is_none() {
                keep(&mut BufReader::with_capacity(1 << 18, fs_err::File::open(file)?))?;
            }
            self.unchecked(blob).ok_or_else(|| damaged(digest))
        };
        let files = blobs(manifest).map(file_of).collect::<Result<Vec<_>>>()?;
        if self.0.find(Digest::of(bytes)).is_none() {
            keep(&mut &bytes[..])?;
        }
        Ok(files[1..].into())
    }
}

impl ImageStore for Kept<'_> {
    /// It is only ever asked for by its pin.
    fn named_manifest(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn manifest(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        self.0.find(digest).map(|path| read_limited(fs_err::File::open(path)?, &limits::IMAGE_MANIFEST)).transpose()
    }

    fn blob(&self, descriptor: &OciDescriptor) -> Result<PathBuf> {
        let digest = digest_of(&descriptor.digest)?;
        self.0.find(digest).ok_or_else(|| Downloads::discard(self.0.cache, digest))
    }
}
