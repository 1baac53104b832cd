//! Gives a draft packages that the repository has already.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::{Digest, Result};
use crate::repo::publish::Draft;
use crate::repo::state::{ImageBlob, PackageRecord, Publication};
use crate::store::{Storage, Upload};

/// Adds records to a draft. Their files lie in the subrepo of the same name in `from`.
pub(super) struct RecordCopier<'a> {
    storage: &'a dyn Storage,
    from: &'a Publication,
    checked: HashSet<Digest>,
}

impl<'a> RecordCopier<'a> {
    pub(super) fn new(storage: &'a dyn Storage, from: &'a Publication) -> Self {
        Self { storage, from, checked: HashSet::new() }
    }

    /// A file in a folder is read once, so that damage does not spread. A bucket's is not downloaded.
    pub(super) fn add(&mut self, draft: &mut Draft<'_>, name: &str, record: &Arc<PackageRecord>) -> Result<()> {
        if record.image().is_some() {
            return self.add_image(draft, name, record);
        }
        let path = self.from.path(&format!("{name}/{}", record.path));
        if draft.add(name, record.clone(), Upload::Published(path.clone()))? {
            match self.storage.local_path(&path).is_some() && self.checked.insert(record.sha256) {
                true => record.file_ref(path).check(self.storage)?,
                false => drop(self.storage.open_required(&path)?),
            }
        }
        Ok(())
    }

    /// The draft finds each intact blob itself, so the check here only says what is wrong with one.
    fn add_image(&self, draft: &mut Draft<'_>, name: &str, record: &Arc<PackageRecord>) -> Result<()> {
        if *self.from == draft.publication && draft.subrepos[name].get(&record.path).is_some() {
            return Ok(());
        }
        let supply = |blob: &ImageBlob| {
            let file = blob.file_ref(&self.from.path(name));
            file.check(self.storage).map(|()| Upload::Published(file.path))
        };
        draft.add_image(name, record.clone(), supply).map(drop)
    }
}
