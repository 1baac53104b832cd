//! What copying does for container images alone.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::transfer::{Transfer, Transferred};
use crate::model::{Digest, Progress, Result, wording};
use crate::repo::{Draft, ImageBlob, PackageRecord, Publication, Repository};
use crate::store::Upload;
use crate::sys::parallel::map_concurrently;

/// An exact copy takes its source's settings, so the images of the publications that are not copied keep signatures
/// for names that the settings no longer give.
pub fn warn_if_renamed(
    source: &Repository<'_>,
    copy: Option<&Repository<'_>>,
    copied: &[Publication],
    progress: &dyn Progress,
) -> Result<()> {
    let Some(copy) = copy.filter(|copy| copy.settings.image_prefix != source.settings.image_prefix) else {
        return Ok(());
    };
    let (mut others, _) = copy.readable_heads(copy.publications().filter(|other| !copied.contains(other)))?;
    others.retain(|_, (_, snapshot)| snapshot.has_images());
    if !others.is_empty() {
        progress.warn(&format!(
            "images are now signed for {}, and those of {} in the copy are not\nrun this once without `--channel`, or for each channel",
            source.settings.signed_image_prefix(),
            wording::some_of(others.keys().map(|other| format!("`{other}`")), 6)
        ));
    }
    Ok(())
}

/// Gives a draft another repository's images, and fetches only the blobs that ours lacks.
pub struct ImageImporter {
    dry_run: bool,
    /// The blobs that this run has fetched, since channels share them.
    fetched: HashMap<Digest, PathBuf>,
}

impl ImageImporter {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, fetched: HashMap::new() }
    }

    /// The records are of the open subrepo `name`, which the source has in the same publication.
    pub fn add(
        &mut self,
        transfer: &Transfer<'_>,
        draft: &mut Draft<'_>,
        name: &str,
        records: &[&Arc<PackageRecord>],
        moved: &mut Transferred,
    ) -> Result<()> {
        let mut lacking = Vec::new();
        for blob in records.iter().flat_map(|record| record.blobs()).collect::<BTreeSet<_>>() {
            if !self.fetched.contains_key(&blob.sha256) && !draft.has_blob(name, blob)? {
                moved.count(Some(blob.size));
                lacking.push(blob);
            }
        }
        let folder = draft.publication.path(name);
        let fetch = |blob: &&ImageBlob| match self.dry_run {
            true => Ok((blob.sha256, PathBuf::new())),
            false => Ok((blob.sha256, transfer.fetch(&blob.file_ref(&folder))?)),
        };
        let fetched = map_concurrently(&lacking, fetch).into_iter().collect::<Result<Vec<_>>>()?;
        self.fetched.extend(fetched);
        let supply = |blob: &ImageBlob| Ok(Upload::Scratch(self.fetched[&blob.sha256].clone()));
        records.iter().try_for_each(|&record| draft.add_image(name, record.clone(), supply).map(drop))
    }
}
