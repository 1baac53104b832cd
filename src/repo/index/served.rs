//! What a subrepo's release files list right now. After an interrupted publish, that is an earlier state.

use std::collections::BTreeSet;

use crate::model::{Checksum, Result};
use crate::repo::metadata::RepoMetadata;
use crate::repo::state::StoredSubrepo;
use crate::store::{FileRef, ReleaseFolder};

/// Folders of a subrepo, each with the files in it that change together.
pub type ReleaseFiles = Vec<ReleaseFolder>;

#[derive(Default)]
pub struct ServedSubrepo<'a> {
    pub all_metadata: Vec<RepoMetadata<'a>>,
    /// What `SHA256SUMS` lists.
    pub downloads: Vec<FileRef>,
    pub release_folders: ReleaseFiles,
    /// Whether the release files match the stored state.
    pub is_current: bool,
}

impl<'a> ServedSubrepo<'a> {
    /// Describes an apt or rpm-md subrepo, which has three release files in each folder.
    pub(super) fn of_metadata(all_metadata: Vec<RepoMetadata<'a>>, stored: &StoredSubrepo) -> Self {
        let indexes = all_metadata.iter().flat_map(|metadata| &metadata.indexes);
        let listed: BTreeSet<&Checksum> = indexes.map(|index| &index.file.checksum).collect();
        let is_current = all_metadata.iter().all(|metadata| metadata.release_files.len() == 3)
            && stored.indexes.iter().all(|index| listed.contains(&Checksum::from(index.sha256)));
        let folder = |metadata: &RepoMetadata<'_>| (metadata.folder.clone(), metadata.release_files.clone());
        Self {
            release_folders: all_metadata.iter().map(folder).collect(),
            all_metadata,
            downloads: Vec::new(),
            is_current,
        }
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
