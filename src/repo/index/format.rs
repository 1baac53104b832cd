//! What rockpkg needs to know of an index format.

use std::path::Path;

use jiff::Timestamp;

use super::served::{ReleaseFiles, ServedSubrepo};
use crate::archive::gzip;
use crate::model::{Channel, Digest, Result};
use crate::pack::Package;
use crate::repo::state::{IndexFile, PackageRecord, Publication, Repository, StoredSubrepo, Subrepo};
use crate::sign::Signer;

pub struct Index {
    pub file: IndexFile,
    pub bytes: Vec<u8>,
}

impl Index {
    pub fn new(role: &str, arch: &str, text: &str) -> Result<Self> {
        let (bytes, plain_sha256) = rayon::join(|| gzip(text.as_bytes()), || Digest::of(text));
        let bytes = bytes?;
        let (size, plain_size) = (bytes.len() as u64, text.len() as u64);
        Ok(Self {
            file: IndexFile {
                role: role.into(),
                arch: arch.into(),
                size,
                sha256: Digest::of(&bytes),
                plain_size,
                plain_sha256,
            },
            bytes,
        })
    }
}

pub trait IndexFormat: Sync {
    /// The record of a package that `build` has just written to `file`, and that will lie at `path` in its subrepo.
    fn record(&self, file: &Path, package: &Package, path: &str) -> Result<PackageRecord>;

    /// The compressed indexes, which are stored under their digests. A format may have release files alone.
    fn indexes(&self, _subrepo: &Subrepo) -> Result<Vec<Index>> {
        Ok(Vec::new())
    }

    /// An index's path in its subrepo.
    fn index_path(&self, _channel: Channel, index: &IndexFile) -> String {
        index.sha256.to_string()
    }

    /// The signed files that clients read first, by their folders in the subrepo.
    fn release_files(&self, subrepo: &SubrepoRef<'_, '_>, date: Timestamp, signer: &Signer) -> Result<ReleaseFiles>;

    /// Reads those files back, and checks their signatures.
    fn served<'a>(&self, subrepo: &SubrepoRef<'_, 'a>) -> Result<ServedSubrepo<'a>>;
}

/// One subrepo of a snapshot, before its records are read.
pub struct SubrepoRef<'s, 'a> {
    pub repository: &'s Repository<'a>,
    pub publication: &'s Publication,
    pub channel: Channel,
    pub name: &'s str,
    pub stored: &'s StoredSubrepo,
}

impl SubrepoRef<'_, '_> {
    /// The subrepo's folder in the repository.
    pub fn folder(&self) -> String {
        self.publication.path(self.name)
    }

    pub fn load(&self) -> Result<Subrepo> {
        self.repository.subrepo(self.publication, self.stored)
    }
}
