//! Compares published images with those that were just built. A layer that several hold is written and read once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use super::compare::{Difference, Pair, Verdict, differences};
use crate::inspect::Contents;
use crate::model::{Digest, Error, Fault, Format, Result};
use crate::pack::oci::{Blob, BlobStore, WrittenImage, write_images};
use crate::pack::{Compressors, Package, package_format};
use crate::store::{FileRef, Storage};

/// The blobs of both sides. One that is published is not kept a second time.
struct Blobs<'a> {
    storage: &'a dyn Storage,
    scratch: &'a Path,
    published: BTreeMap<Digest, FileRef>,
    rebuilt: BTreeMap<Digest, PathBuf>,
}

impl BlobStore for Blobs<'_> {
    fn has(&self, blob: &Blob) -> Result<bool> {
        Ok(self.published.contains_key(&blob.digest))
    }

    fn new_file(&self, name: &str) -> Result<PathBuf> {
        Ok(self.scratch.join(name))
    }
}

impl Blobs<'_> {
    fn file(&self, digest: Digest) -> Result<PathBuf> {
        let (Some(published), fetched) = (self.published.get(&digest), self.scratch.join(digest.to_string())) else {
            return self.rebuilt.get(&digest).cloned().ok_or_else(|| Error::job(format!("it lacks the blob {digest}")));
        };
        match self.storage.local_path(&published.path) {
            Some(local) => Ok(local),
            None => published.fetch(self.storage, &fetched).map(|()| fetched),
        }
    }
}

/// Each pair must have a rebuilt image. The results are in their order.
pub fn compare_images(
    pairs: &[&Pair<'_>],
    storage: &dyn Storage,
    compressors: &Compressors<'_>,
    scratch: &Path,
) -> Result<Vec<(Verdict, Vec<Difference>)>> {
    let published = pairs.iter().flat_map(|pair| {
        let folder = pair.path.strip_suffix(&pair.record.path).unwrap_or_default().trim_end_matches('/');
        pair.record.blobs().iter().map(|blob| (blob.sha256, blob.file_ref(folder)))
    });
    let mut blobs = Blobs { storage, scratch, published: published.collect(), rebuilt: BTreeMap::new() };
    let packages = Vec::from_iter(pairs.iter().filter_map(|pair| pair.rebuilt));
    let written = write_images(&packages, compressors, &blobs)?;
    blobs.rebuilt = written.files;

    let mut comparer = Comparer { blobs, of_layers: BTreeMap::new() };
    let compare = |((pair, package), rebuilt): ((&&Pair<'_>, &Package), WrittenImage)| {
        let manifest = scratch.join("published");
        fs_err::write(&manifest, pair.record.image().map_or("", |entry| &entry.manifest))?;
        let is_identical = pair.record.sha256 == Digest::of(&rebuilt.manifest);
        let found = match comparer.differences(pair, &manifest, package, &rebuilt) {
            Err(error) if error.fault != Fault::Interrupted => {
                vec![Difference::of_whole("image", format!("unreadable: {error}"))]
            }
            found => found?,
        };
        let same = if is_identical { Verdict::Identical } else { Verdict::SameFiles };
        Ok((if found.is_empty() { same } else { Verdict::Different }, found))
    };
    pairs.iter().zip(packages).zip(written.images).map(compare).collect()
}

struct Comparer<'a> {
    blobs: Blobs<'a>,
    /// By the digests of the published layer and the rebuilt one.
    of_layers: BTreeMap<(Digest, Digest), Vec<Difference>>,
}

impl Comparer<'_> {
    fn differences(
        &mut self,
        pair: &Pair<'_>,
        manifest: &Path,
        package: &Package,
        rebuilt: &WrittenImage,
    ) -> Result<Vec<Difference>> {
        let (blobs, ours) = (&self.blobs, self.blobs.scratch.join("rebuilt"));
        fs_err::write(&ours, &rebuilt.manifest)?;
        let format = package_format(Format::Image);
        let mut found = differences(&format.contents(manifest)?, &format.contents(&ours)?, package);
        let digests = pair.record.blobs().iter().zip(&rebuilt.blobs).map(|(old, new)| (old.sha256, new.digest));
        for (index, (old, new)) in digests.enumerate().filter(|(_, (old, new))| old != new) {
            let read = if index == 0 { Contents::of_image_configuration } else { Contents::of_layer };
            found.extend_from_slice(match self.of_layers.entry((old, new)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    slot.insert(differences(&read(&blobs.file(old)?)?, &read(&blobs.file(new)?)?, package))
                }
            });
        }
        Ok(found)
    }
}
