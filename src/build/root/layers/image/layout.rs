//! An image in an OCI layout: a folder, or a tar archive of one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_REF_NAME;
use oci_client::manifest::{ImageIndexEntry, OciDescriptor, OciImageIndex};
use tempfile::TempDir;

use super::store::{ImageStore, damaged, digest_of};
use crate::archive::{for_each_tar_entry, unpack};
use crate::model::{Context, Digest, Error, Result, limits, wording};
use crate::store::cache::Cache;
use crate::sys::{atomic, read_limited};

pub struct Layout {
    folder: PathBuf,
    tag: Option<String>,
    _unpacked: Option<TempDir>,
}

impl Layout {
    pub fn open(path: &Path, is_archive: bool, tag: Option<String>, cache: &Cache) -> Result<Self> {
        if !path.exists() {
            return Err(Error::input(format!("{} does not exist", path.display()))
                .help("paths are relative to arch-matrix.toml"));
        }
        let unpacked = (is_archive && path.is_file()).then(|| cache.temporary_folder()).transpose()?;
        let folder = unpacked.as_ref().map_or(path, TempDir::path).to_owned();
        if unpacked.is_some() {
            unpack(path, &folder).context(|| path.display())?;
        }
        if !folder.join("index.json").is_file() {
            return Err(Error::input(format!("{} is not an OCI layout", path.display())).help(
                "a folder is named as oci:DIR, and a tar archive as oci-archive:FILE\nconvert what an older `docker save` wrote with `skopeo copy docker-archive:OLD oci-archive:NEW`",
            ));
        }
        Ok(Self { folder, tag, _unpacked: unpacked })
    }

    fn checked_blob(&self, digest: Digest) -> Result<Option<PathBuf>> {
        let path = self.folder.join(format!("blobs/sha256/{digest}"));
        match atomic::if_present(fs_err::metadata(&path))? {
            None => Ok(None),
            Some(found) if found.is_file() && Digest::of_reader(fs_err::File::open(&path)?)?.0 == digest => {
                Ok(Some(path))
            }
            Some(_) => Err(damaged(digest)),
        }
    }
}

fn read(path: PathBuf) -> Result<Vec<u8>> {
    read_limited(fs_err::File::open(path)?, &limits::IMAGE_MANIFEST)
}

fn tag_of(entry: &ImageIndexEntry) -> Option<&String> {
    entry.annotations.as_ref()?.get(ORG_OPENCONTAINERS_IMAGE_REF_NAME)
}

impl ImageStore for Layout {
    /// The layout's index, with only the entries of the chosen tag.
    fn named_manifest(&self) -> Result<Vec<u8>> {
        let mut index: OciImageIndex = serde_json::from_slice(&read(self.folder.join("index.json"))?)
            .map_err(|error| Error::from(error).within("the layout's index.json cannot be read").blame_input())?;
        let tags: BTreeSet<String> = index.manifests.iter().filter_map(tag_of).cloned().collect();
        match &self.tag {
            Some(tag) if !tags.contains(tag) => {
                return Err(Error::input(format!("the layout has no tag `{tag}`")).help(wording::suggest(tag, &tags)));
            }
            Some(tag) => index.manifests.retain(|entry| tag_of(entry) == Some(tag)),
            None if tags.len() > 1 => {
                return Err(Error::input(format!("the layout holds several images: {}", wording::some_of(&tags, 8)))
                    .help("add `:TAG` after its path"));
            }
            None => {}
        }
        Ok(serde_json::to_vec(&index)?)
    }

    fn manifest(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        self.checked_blob(digest)?.map(read).transpose()
    }

    fn blob(&self, descriptor: &OciDescriptor) -> Result<PathBuf> {
        let missing = || Error::input(format!("the layout lacks the blob {}", descriptor.digest)).help("copy it again");
        self.checked_blob(digest_of(&descriptor.digest)?)?.ok_or_else(missing)
    }
}

/// For `doctor`. An archive is read but not unpacked, since there may be no cache to unpack it in.
pub fn check_layout(path: &Path, pinned: Option<Digest>, root: &str) -> Result<()> {
    let not_there = |what: &str| Error::input(what).help("`skopeo copy` writes an image to a folder or archive");
    if !path.exists() {
        return Err(not_there("missing"));
    }
    if path.is_dir() && !path.join("index.json").is_file() {
        return Err(not_there("not an OCI layout"));
    }
    let Some(manifest) = pinned else { return Ok(()) };
    let blob = format!("blobs/sha256/{manifest}");
    let mut is_there = path.join(&blob).is_file();
    if path.is_file() {
        for_each_tar_entry(fs_err::File::open(path)?, &limits::ARCHIVE_UNPACKED, |entry| {
            is_there |= entry.path()?.ends_with(&blob);
            Ok(())
        })?;
    }
    is_there.then_some(()).ok_or_else(|| {
        Error::input(format!("it lacks the pinned manifest sha256:{manifest}"))
            .help(format!("copy that image there again, or pin this one with `rockpkg lock --update {root}`"))
    })
}
