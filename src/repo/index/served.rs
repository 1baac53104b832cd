//! What a subrepo's release files promise clients right now. After an interrupted publish, that is an earlier state.

use std::collections::BTreeSet;

use super::{ReleaseFiles, checksums};
use crate::model::{Channel, Checksum, Context, Error, Result, limits};
use crate::repo::metadata::RepoMetadata;
use crate::repo::state::{Publication, Repository, StoredSubrepo, SubrepoKind};
use crate::store::FileRef;
use crate::sys::parallel::transfers;

pub struct ServedSubrepo<'a> {
    pub all_metadata: Vec<RepoMetadata<'a>>,
    /// What `SHA256SUMS` lists.
    downloads: Vec<FileRef>,
    pub release_folders: ReleaseFiles,
    /// Whether they are those of the stored state.
    pub is_current: bool,
}

impl<'a> ServedSubrepo<'a> {
    /// Checks every signature on the way.
    pub fn read(
        repository: &Repository<'a>,
        publication: &Publication,
        channel: Channel,
        name: &str,
        stored: &StoredSubrepo,
    ) -> Result<Self> {
        let (storage, keys, base) = (repository.storage, Some(&repository.keys), publication.path(name));
        let architectures: BTreeSet<&String> = stored.indexes.iter().map(|index| &index.arch).collect();
        let all_metadata: Vec<RepoMetadata<'_>> = match stored.kind {
            SubrepoKind::Apt => RepoMetadata::apt(storage, &base, channel.name(), keys)?.into_iter().collect(),
            SubrepoKind::Dnf | SubrepoKind::Zypper => architectures
                .iter()
                .filter_map(|arch| RepoMetadata::rpm_md(storage, &format!("{base}/{arch}"), keys).transpose())
                .collect::<Result<_>>()?,
            SubrepoKind::Tarball | SubrepoKind::Pip => {
                return Self::read_checksums(repository, publication, name, stored);
            }
        };
        let listed: BTreeSet<&Checksum> =
            all_metadata.iter().flat_map(|metadata| &metadata.indexes).map(|index| &index.file.checksum).collect();
        let is_whole = |metadata: &RepoMetadata<'_>| metadata.release_files.len() == 3;
        let is_current = all_metadata.iter().all(is_whole)
            && stored.indexes.iter().all(|index| listed.contains(&Checksum::from(index.sha256)));
        let release_folders =
            all_metadata.iter().map(|metadata| (metadata.folder.clone(), metadata.release_files.clone())).collect();
        Ok(Self { all_metadata, downloads: Vec::new(), release_folders, is_current })
    }

    fn read_checksums(
        repository: &Repository<'a>,
        publication: &Publication,
        name: &str,
        stored: &StoredSubrepo,
    ) -> Result<Self> {
        let (storage, folder) = (repository.storage, publication.path(name));
        let [sums_path, signature_path] =
            [checksums::SUMS, checksums::SIGNATURE].map(|file| format!("{folder}/{file}"));
        let Some(sums) = storage.read(&sums_path, &limits::INDEX)? else {
            return Ok(Self {
                all_metadata: Vec::new(),
                downloads: Vec::new(),
                release_folders: Vec::new(),
                is_current: false,
            });
        };
        let signature = storage.read_required(&signature_path, &limits::RELEASE_FILE)?;
        repository.keys.verify_detached(&sums, &signature).context(|| storage.name_of(&sums_path))?;
        let text = String::from_utf8_lossy(&sums).into_owned();
        let files = checksums::release_files(&repository.subrepo(publication, stored)?, signature);
        let is_served = |(name, bytes): &(String, Vec<u8>)| {
            Ok(storage.read(&format!("{folder}/{name}"), &limits::INDEX)?.as_ref() == Some(bytes))
        };
        let is_current = transfers(&files, is_served)
            .into_iter()
            .collect::<Result<Vec<bool>>>()?
            .into_iter()
            .all(|is_served| is_served);
        let download = |line: &str| {
            let (checksum, path) = line.split_once("  ").ok_or_else(|| Error::job("a line has no file name"))?;
            FileRef::listed(&folder, path, None, checksum)
        };
        Ok(Self {
            all_metadata: Vec::new(),
            downloads: text.lines().map(download).collect::<Result<_>>().context(|| storage.name_of(&sums_path))?,
            is_current,
            release_folders: vec![(folder, files)],
        })
    }

    /// apt's indexes under their usual names, for tools that do not fetch by hash.
    pub fn plain_indexes(&self) -> Vec<FileRef> {
        let indexes = self.all_metadata.iter().flat_map(|metadata| &metadata.indexes);
        indexes
            .filter(|index| index.by_hash.is_some() && index.name.ends_with(".gz"))
            .map(|index| index.file.clone())
            .collect()
    }

    pub fn packages(&self) -> Result<Vec<FileRef>> {
        let listed = self.all_metadata.iter().map(RepoMetadata::files).collect::<Result<Vec<_>>>()?;
        Ok([listed.concat(), self.downloads.clone()].concat())
    }
}
