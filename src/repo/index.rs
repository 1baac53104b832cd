//! What the indexes of every kind of shelf have in common.

use std::collections::BTreeMap;

use super::snapshot::{IndexFile, StoredShelf};
use super::{Area, Repository, Shelf, ShelfKind, Snapshot, apt, checksums, rpm_md};
use crate::archive::gzip;
use crate::model::{Channel, Digest, Result};
use crate::sign::Signer;
use crate::store::{EntryFolder, Promised};

/// Folders of a shelf, each with the files in it that change together.
pub type EntryPoints = Vec<EntryFolder>;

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

pub fn indexes(shelf: &Shelf) -> Result<Vec<Index>> {
    match shelf.kind {
        ShelfKind::Apt => apt::indexes(shelf),
        ShelfKind::Dnf | ShelfKind::Zypper => rpm_md::indexes(shelf),
        ShelfKind::Tarball | ShelfKind::Pip => Ok(Vec::new()),
    }
}

impl StoredShelf {
    /// Each index, for a shelf that lies in `folder`.
    pub fn index_files(&self, channel: Channel, folder: &str) -> impl Iterator<Item = Promised> {
        self.indexes.iter().map(move |index| {
            let path =
                if self.kind == ShelfKind::Apt { apt::index_path(channel, index) } else { rpm_md::index_path(index) };
            Promised { path: format!("{folder}/{path}"), size: Some(index.size), checksum: index.sha256.into() }
        })
    }
}

impl Snapshot {
    /// The packages of these shelves.
    pub fn packages(area: &Area, shelves: &BTreeMap<String, Shelf>) -> Vec<Promised> {
        let files = shelves.iter().flat_map(|(name, shelf)| shelf.files().into_iter().map(move |file| (name, file)));
        let packages = files.map(|(name, (path, record))| record.promised(area.path(&format!("{name}/{path}"))));
        packages.chain(shelves.iter().flat_map(|(name, shelf)| shelf.companions(&area.path(name)))).collect()
    }

    pub fn indexes(&self, area: &Area) -> Vec<Promised> {
        let of_shelf = |(name, stored): (&String, &StoredShelf)| {
            stored.index_files(self.channel, &area.path(name)).collect::<Vec<_>>()
        };
        self.shelves.iter().flat_map(of_shelf).collect()
    }

    /// Every package and index that its clients may ask for.
    pub fn files(&self, area: &Area, shelves: &BTreeMap<String, Shelf>) -> Vec<Promised> {
        [Self::packages(area, shelves), self.indexes(area)].concat()
    }
}

/// One shelf, about to get its entry points.
pub struct Entrance<'a> {
    pub repository: &'a Repository<'a>,
    pub area: &'a Area,
    pub snapshot: &'a Snapshot,
    pub name: &'a str,
    pub stored: &'a StoredShelf,
    pub date: jiff::Timestamp,
    pub signer: &'a Signer,
}

impl Entrance<'_> {
    pub fn entry_points(&self) -> Result<EntryPoints> {
        let folders = match self.stored.kind {
            ShelfKind::Apt => apt::entry_points(self),
            ShelfKind::Dnf | ShelfKind::Zypper => rpm_md::entry_points(self),
            ShelfKind::Tarball | ShelfKind::Pip => checksums::entry_points(self),
        }?;
        Ok(folders
            .into_iter()
            .map(|(folder, files)| (self.path(&folder).trim_end_matches('/').into(), files))
            .collect())
    }

    pub fn path(&self, in_shelf: &str) -> String {
        self.area.path(&format!("{}/{in_shelf}", self.name))
    }
}
