//! Finds the index format of a subrepo, and lists the files that follow from a snapshot.

use std::collections::BTreeMap;
use std::path::Path;

use super::format::{Index, IndexFormat, SubrepoRef};
use super::served::ServedSubrepo;
use super::{apt, rpm_md};
use crate::model::{Channel, Format, Result};
use crate::repo::state::{PackageRecord, Publication, Repository, Snapshot, StoredSubrepo, Subrepo, SubrepoKind};
use crate::store::FileRef;

pub fn index_format(kind: SubrepoKind) -> &'static dyn IndexFormat {
    match kind.format() {
        Some(Format::Deb) => &super::apt::AptIndex,
        Some(Format::Rpm) => &super::rpm_md::RpmMdIndex,
        Some(Format::Wheel) => &super::pip::PipIndex,
        Some(Format::Image) => &super::oci::OciIndex,
        _ => &super::checksums::ChecksumIndex,
    }
}

pub fn indexes_of(subrepo: &Subrepo) -> Result<Vec<Index>> {
    index_format(subrepo.kind).indexes(subrepo)
}

/// Reads a deb or an rpm, once.
pub fn read_record(file: &Path, format: Format) -> Result<PackageRecord> {
    if format == Format::Rpm { rpm_md::read_rpm_record(file) } else { apt::read_deb_record(file) }
}

impl<'a> ServedSubrepo<'a> {
    pub fn read(
        repository: &Repository<'a>,
        publication: &Publication,
        channel: Channel,
        name: &str,
        stored: &StoredSubrepo,
    ) -> Result<Self> {
        index_format(stored.kind).served(&SubrepoRef { repository, publication, channel, name, stored })
    }
}

impl StoredSubrepo {
    /// The index files of a subrepo that lies in `folder`.
    pub fn index_files(&self, channel: Channel, folder: &str) -> impl Iterator<Item = FileRef> {
        self.indexes.iter().map(move |index| {
            let path = index_format(self.kind).index_path(channel, index);
            FileRef { path: format!("{folder}/{path}"), size: Some(index.size), checksum: index.sha256.into() }
        })
    }
}

impl Snapshot {
    /// The packages and blobs of these subrepos.
    pub fn packages(publication: &Publication, subrepos: &BTreeMap<String, Subrepo>) -> Vec<FileRef> {
        let files =
            subrepos.iter().flat_map(|(name, subrepo)| subrepo.files().into_iter().map(move |file| (name, file)));
        files.map(|(name, file)| file.file_ref(&publication.path(name))).collect()
    }

    pub fn sidecars(publication: &Publication, subrepos: &BTreeMap<String, Subrepo>) -> Vec<FileRef> {
        subrepos.iter().flat_map(|(name, subrepo)| subrepo.sidecars(&publication.path(name))).collect()
    }

    pub fn indexes(&self, publication: &Publication) -> Vec<FileRef> {
        let of_subrepo = |(name, stored): (&String, &StoredSubrepo)| {
            stored.index_files(self.channel, &publication.path(name)).collect::<Vec<_>>()
        };
        self.subrepos.iter().flat_map(of_subrepo).collect()
    }

    /// Every package and index that its clients may ask for.
    pub fn files(&self, publication: &Publication, subrepos: &BTreeMap<String, Subrepo>) -> Vec<FileRef> {
        [Self::packages(publication, subrepos), Self::sidecars(publication, subrepos), self.indexes(publication)]
            .concat()
    }
}
