//! What the indexes of every kind of subrepo have in common.

pub mod apt;
mod checksums;
mod pip;
pub mod rpm_md;
mod served;

use std::collections::BTreeMap;

pub use served::ServedSubrepo;

use super::state::{IndexFile, Publication, Repository, Snapshot, StoredSubrepo, Subrepo, SubrepoKind};
use crate::archive::gzip;
use crate::model::{Channel, Digest, Result};
use crate::sign::Signer;
use crate::store::{FileRef, ReleaseFolder};

/// Folders of a subrepo, each with the files in it that change together.
pub type ReleaseFiles = Vec<ReleaseFolder>;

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

pub fn indexes(subrepo: &Subrepo) -> Result<Vec<Index>> {
    match subrepo.kind {
        SubrepoKind::Apt => apt::indexes(subrepo),
        SubrepoKind::Dnf | SubrepoKind::Zypper => rpm_md::indexes(subrepo),
        SubrepoKind::Tarball | SubrepoKind::Pip => Ok(Vec::new()),
    }
}

impl StoredSubrepo {
    /// Each index, for a subrepo that lies in `folder`.
    pub fn index_files(&self, channel: Channel, folder: &str) -> impl Iterator<Item = FileRef> {
        self.indexes.iter().map(move |index| {
            let path =
                if self.kind == SubrepoKind::Apt { apt::index_path(channel, index) } else { rpm_md::index_path(index) };
            FileRef { path: format!("{folder}/{path}"), size: Some(index.size), checksum: index.sha256.into() }
        })
    }
}

impl Snapshot {
    /// The packages of these subrepos.
    pub fn packages(publication: &Publication, subrepos: &BTreeMap<String, Subrepo>) -> Vec<FileRef> {
        let files =
            subrepos.iter().flat_map(|(name, subrepo)| subrepo.files().into_iter().map(move |file| (name, file)));
        let packages = files.map(|(name, (path, record))| record.file_ref(publication.path(&format!("{name}/{path}"))));
        packages
            .chain(subrepos.iter().flat_map(|(name, subrepo)| subrepo.companions(&publication.path(name))))
            .collect()
    }

    pub fn indexes(&self, publication: &Publication) -> Vec<FileRef> {
        let of_subrepo = |(name, stored): (&String, &StoredSubrepo)| {
            stored.index_files(self.channel, &publication.path(name)).collect::<Vec<_>>()
        };
        self.subrepos.iter().flat_map(of_subrepo).collect()
    }

    /// Every package and index that its clients may ask for.
    pub fn files(&self, publication: &Publication, subrepos: &BTreeMap<String, Subrepo>) -> Vec<FileRef> {
        [Self::packages(publication, subrepos), self.indexes(publication)].concat()
    }
}

/// One subrepo, about to get its release files.
pub struct ReleaseContext<'a> {
    pub repository: &'a Repository<'a>,
    pub publication: &'a Publication,
    pub snapshot: &'a Snapshot,
    pub name: &'a str,
    pub stored: &'a StoredSubrepo,
    pub date: jiff::Timestamp,
    pub signer: &'a Signer,
}

impl ReleaseContext<'_> {
    pub fn release_folders(&self) -> Result<ReleaseFiles> {
        let folders = match self.stored.kind {
            SubrepoKind::Apt => apt::release_folders(self),
            SubrepoKind::Dnf | SubrepoKind::Zypper => rpm_md::release_folders(self),
            SubrepoKind::Tarball | SubrepoKind::Pip => checksums::release_folders(self),
        }?;
        Ok(folders
            .into_iter()
            .map(|(folder, files)| (self.path(&folder).trim_end_matches('/').into(), files))
            .collect())
    }

    pub fn path(&self, in_subrepo: &str) -> String {
        self.publication.path(&format!("{}/{in_subrepo}", self.name))
    }
}
