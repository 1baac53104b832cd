//! The files that a registry's clients read first: signatures, each tag's manifest, the lists of tags, and `CHECKSUMS`.
//!
//! They are release files, so a tag appears only after the commit and leaves with its image. There are more of them
//! with each version, so they are not replaced all at once: they come in steps, each of which names only what
//! earlier ones have put in place. `verify` and `mirror` derive them from the state again, so their bytes are part of
//! the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;

use super::checksums::ChecksumIndex;
use super::format::{IndexFormat, SubrepoRef};
use super::image_signatures;
use super::served::{ReleaseFiles, ServedSubrepo, differing};
use crate::model::{Context, Error, Result, limits};
use crate::pack::Package;
use crate::repo::state::{ImageBlob, ImageEntry, ImagePath, IndexEntry, PackageRecord, Subrepo, blob_path, tag_path};
use crate::sign::Signer;
use crate::store::FileRef;

/// Signed in the clear, so that one write replaces both the list and its signature.
const CHECKSUMS: &str = "CHECKSUMS";

pub struct OciIndex;

impl IndexFormat for OciIndex {
    fn record(&self, file: &Path, package: &Package, path: &str) -> Result<PackageRecord> {
        let image = package.image.as_ref().ok_or_else(|| Error::job("it is no image"))?;
        let manifest = fs_err::read_to_string(file)?;
        let blobs = ImageBlob::listed_in(&manifest)?;
        let entry = ImageEntry { distro: image.distro.id.clone(), targets: image.targets.clone(), manifest, blobs };
        Ok(PackageRecord { index_entry: IndexEntry::Image(entry), ..ChecksumIndex.record(file, package, path)? })
    }

    fn release_files(&self, subrepo: &SubrepoRef<'_, '_>, _: Timestamp, signer: &Signer) -> Result<ReleaseFiles> {
        let images = subrepo.load()?;
        let signatures = image_signatures::sign_all(subrepo, &images, signer)?;
        Ok([vec![(String::new(), signatures)], steps(&images, signer.cleartext(&checksums(&images))?, "")].concat())
    }

    fn served<'a>(&self, subrepo: &SubrepoRef<'_, 'a>) -> Result<ServedSubrepo<'a>> {
        let (storage, folder) = (subrepo.repository.storage, subrepo.folder());
        let path = format!("{folder}/{CHECKSUMS}");
        let Some(signed) = storage.read(&path, &limits::INDEX)? else {
            return Ok(ServedSubrepo { outdated: vec![path], ..ServedSubrepo::default() });
        };
        let listed = subrepo.repository.keys.verify_cleartext(&signed).context(|| storage.name_of(&path))?;
        let images = subrepo.load()?;
        let mut release_folders = steps(&images, signed, &folder);
        let mut outdated = differing(storage, &release_folders)?;
        outdated.extend((!listed.lines().eq(checksums(&images).lines())).then(|| path.clone()));
        release_folders.insert(0, (folder.clone(), image_signatures::served(subrepo, &images, &mut outdated)?));
        // A series tag may have moved on since the list was signed, so each manifest is named by its digest.
        let manifest = |line: &str| {
            let (digest, _) = line.split_once("  ").ok_or_else(|| Error::job("a line has no file name"))?;
            FileRef::listed(&folder, &blob_path(digest.parse()?), None, digest.parse()?)
        };
        let downloads = listed.lines().map(manifest).collect::<Result<BTreeSet<_>>>();
        Ok(ServedSubrepo {
            all_metadata: Vec::new(),
            downloads: downloads.context(|| storage.name_of(&path))?.into_iter().collect(),
            is_current: outdated.is_empty(),
            outdated,
            release_folders,
        })
    }
}

/// Each tag's digest and path, as `sha256sum` prints them.
fn checksums(subrepo: &Subrepo) -> String {
    let mut digests = BTreeMap::new();
    for image in subrepo.tagged_images() {
        digests.extend(image.tags().map(|tag| (tag_path(image.name, tag), image.record.sha256)));
    }
    digests.iter().map(|(path, digest)| format!("{digest}  {path}\n")).collect()
}

/// An image that has no version left keeps an empty list of tags.
fn steps(subrepo: &Subrepo, signed_checksums: Vec<u8>, folder: &str) -> ReleaseFiles {
    let images = subrepo.tagged_images();
    let retired = subrepo.retired().iter().filter_map(|retired| ImagePath::parse(&retired.path));
    let mut tags: BTreeMap<&str, BTreeSet<&str>> = retired.map(|image| (image.name, BTreeSet::new())).collect();
    let (mut of_versions, mut of_series) = (Vec::new(), Vec::new());
    for image in &images {
        let file = |tag: &str| (tag_path(image.name, tag), image.entry.manifest.clone().into_bytes());
        of_versions.push(file(image.version_tag));
        of_series.extend(image.is_newest.then(|| file(&image.series_tag)));
        tags.entry(image.name).or_default().extend(image.tags());
    }
    let list = |(name, tags): (&str, BTreeSet<&str>)| {
        (format!("{name}/tags/list"), serde_json::json!({ "name": name, "tags": tags }).to_string().into_bytes())
    };
    let lists = tags.into_iter().map(list).collect();
    [of_versions, of_series, lists, vec![(CHECKSUMS.into(), signed_checksums)]].map(|step| (folder.into(), step)).into()
}
