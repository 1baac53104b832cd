//! What a subrepo's release files list right now. After an interrupted publish, that is an earlier state.

use std::collections::BTreeSet;

use crate::model::{Checksum, Result, limits, path};
use crate::repo::metadata::RepoMetadata;
use crate::repo::state::StoredSubrepo;
use crate::store::{FileRef, ReleaseFolder, Storage};
use crate::sys::parallel::map_concurrently;

/// Folders of a subrepo, each with the files in it that change together.
pub type ReleaseFiles = Vec<ReleaseFolder>;

#[derive(Default)]
pub struct ServedSubrepo<'a> {
    pub all_metadata: Vec<RepoMetadata<'a>>,
    /// What `SHA256SUMS` or `CHECKSUMS` lists.
    pub downloads: Vec<FileRef>,
    pub release_folders: ReleaseFiles,
    /// Whether the release files match the stored state.
    pub is_current: bool,
    /// The paths of those that do not, where the state gives their bytes.
    pub outdated: Vec<String>,
}

/// The paths of the files that are absent or have other bytes.
pub(super) fn differing(storage: &dyn Storage, folders: &[ReleaseFolder]) -> Result<Vec<String>> {
    let files = folders.iter().flat_map(|(folder, files)| files.iter().map(move |file| (folder, file)));
    let check = |(folder, (name, bytes)): &(&String, &(String, Vec<u8>))| {
        let path = path::join(folder, name);
        Ok((storage.read(&path, &limits::INDEX)?.as_ref() != Some(bytes)).then_some(path))
    };
    map_concurrently(&Vec::from_iter(files), check).into_iter().filter_map(Result::transpose).collect()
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
            outdated: Vec::new(),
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
