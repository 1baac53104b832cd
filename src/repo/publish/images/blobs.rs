//! Finds a blob anywhere in the repository, so that it is linked and not written again.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use crate::model::{Digest, Result, unless_damaged};
use crate::repo::state::{BLOB_FOLDER, ImageBlob, Publication, Subrepo};
use crate::store::WritableStorage;

/// A publication's blobs are listed when one is first looked for there.
struct BlobFolder {
    /// The subrepo's folder in the repository.
    subrepo: String,
    sizes: OnceLock<Result<HashMap<String, u64>>>,
}

pub struct BlobFinder<'a> {
    storage: &'a dyn WritableStorage,
    /// The draft's own comes first.
    folders: Vec<BlobFolder>,
    /// The blobs of the images that the draft began with.
    listed: HashSet<Digest>,
    found: Mutex<HashMap<Digest, Option<String>>>,
}

impl<'a> BlobFinder<'a> {
    /// `subrepo` is that of the first publication, as it was last committed.
    pub fn new(
        storage: &'a dyn WritableStorage,
        publications: impl Iterator<Item = Publication>,
        name: &str,
        subrepo: &Subrepo,
    ) -> Self {
        let folder = |publication: Publication| BlobFolder { subrepo: publication.path(name), sizes: OnceLock::new() };
        Self {
            storage,
            folders: publications.map(folder).collect(),
            listed: subrepo.files().iter().map(|file| file.sha256).collect(),
            found: Mutex::default(),
        }
    }

    /// Whether an image of the draft's publication needed the blob before.
    pub fn is_listed(&self, blob: &ImageBlob) -> bool {
        self.listed.contains(&blob.sha256)
    }

    /// The path of a copy, in the draft's own publication if that has one. A file in a folder is read before it
    /// joins a publication, so that damage does not spread. A bucket's is not downloaded.
    pub fn find(&self, blob: &ImageBlob) -> Result<Option<String>> {
        let found = || self.found.lock().expect("no holder panics");
        if let Some(known) = found().get(&blob.sha256) {
            return Ok(known.clone());
        }
        let path = self.search(blob)?;
        found().insert(blob.sha256, path.clone());
        Ok(path)
    }

    fn search(&self, blob: &ImageBlob) -> Result<Option<String>> {
        for (index, BlobFolder { subrepo, sizes }) in self.folders.iter().enumerate() {
            let list = || Ok(self.storage.list(&format!("{subrepo}/{BLOB_FOLDER}"))?.into_iter().collect());
            let (sizes, file) = (sizes.get_or_init(list).as_ref().map_err(Clone::clone)?, blob.file_ref(subrepo));
            let is_trusted = index == 0 && self.is_listed(blob) || self.storage.local_path("").is_none();
            if sizes.get(&file.path) == Some(&blob.size)
                && (is_trusted || unless_damaged(file.check(self.storage))?.is_some())
            {
                return Ok(Some(file.path));
            }
        }
        Ok(None)
    }
}
