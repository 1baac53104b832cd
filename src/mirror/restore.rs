//! Restores the signed files of a mirror from its upstream.

use std::time::Duration;

use jiff::Timestamp;

use super::copy::Copier;
use super::foreign::manifest_of;
use super::manifest::Manifest;
use super::state::MirrorState;
use super::transfer::Transfer;
use crate::model::Result;
use crate::repo::{PublishOptions, RepoMetadata, Repository, Section};
use crate::sign::Keyring;
use crate::store::{Storage, WritableStorage};

/// Copies an exact mirror's signed files again, if its upstream still serves the same ones. Returns their paths.
pub fn copy_again(
    options: &PublishOptions<'_>,
    storage: &dyn WritableStorage,
    upstream: &dyn Storage,
    trust: Option<&Keyring>,
    section: &Section,
    mirror_state: &mut MirrorState,
) -> Result<Vec<String>> {
    let original = match trust.filter(|_| section.suite.is_none()) {
        Some(trust) => Repository::find(upstream, Some(trust))?,
        None => None,
    };
    let manifests = match &original {
        Some(original) => Manifest::unchanged_publications(original, storage)?,
        None if mirror_state.releases.is_empty() && trust.is_none() => Vec::new(),
        None => {
            let metadata = RepoMetadata { local_copy: Some(storage), ..RepoMetadata::find(upstream, section, trust)? };
            metadata.downloads.use_scratch(storage.scratch());
            let (folder, has_date) = (&metadata.folder, metadata.date != Timestamp::default());
            // The very files that the mirror took need no signature.
            let is_same = mirror_state.releases.get(folder).is_some_and(|had| had.digest == metadata.release_digest())
                || metadata.is_trusted
                    && has_date
                    && mirror_state.mirrored.get(folder).is_some_and(|mirrored| mirrored.date == metadata.date);
            Vec::from_iter(
                is_same.then(|| manifest_of(&metadata, storage, mirror_state, options.progress)).transpose()?,
            )
        }
    };
    if manifests.is_empty() {
        return Ok(Vec::new());
    }
    let before = storage.list("")?;
    // A repair deletes nothing.
    let grace = Duration::from_secs(u32::MAX.into());
    let copier = Copier { storage, original: original.as_ref(), base_url: options.base_url, grace, dry_run: false };
    copier.copy(&manifests, Transfer::new(upstream, storage, options.progress), mirror_state)?;
    let before = std::collections::BTreeSet::from_iter(before);
    let restored = storage.list("")?.into_iter().filter(|file| !before.contains(file) && !file.0.starts_with('.'));
    Ok(restored.map(|(path, _)| path).collect())
}
