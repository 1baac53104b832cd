//! Mends what can be derived from the state, taken from the cache or fetched from a mirror's upstream.
//! The checks that follow name the rest.

use std::time::Duration;

use super::repack;
use crate::mirror::{Copier, Manifest, MirrorState, Transfer};
use crate::model::{Result, unless_damaged};
use crate::ops::context::GlobalContext;
use crate::ops::keys;
use crate::ops::repo::{open_publisher, recover};
use crate::repo::state::{Naming, Repository};
use crate::repo::{RepoMetadata, Section};
use crate::sign::Keyring;
use crate::store;
use crate::store::{Storage, WritableStorage};
use crate::verify::rebuild::Given;
use crate::verify::{Restorer, restore_settings};

/// Returns what was restored.
pub fn repair(
    context: &GlobalContext<'_>,
    trust: Option<&Keyring>,
    section: &Section,
    given: &Given,
) -> Result<Vec<String>> {
    let storage = context.storage()?;
    let mut mirror_state = MirrorState::load(&*storage)?;
    let has_settings = unless_damaged(Repository::find(&*storage, None))?.flatten().is_some();
    if !has_settings
        && !mirror_state.is_of_a_copy()
        && Repository::claimed_settings(&*storage).is_ok_and(|found| found.is_none())
    {
        return Ok(Vec::new());
    }
    let upstreams =
        mirror_state.upstreams().map(|location| store::open_storage(location)).collect::<Result<Vec<_>>>()?;
    let mut restorer =
        Restorer { storage: &*storage, upstreams: &upstreams, progress: context.progress, restored: Vec::new() };

    let lock = storage.lock(context.progress)?;
    for upstream in &upstreams {
        let keys =
            mirror_state.keys.get(&upstream.location()).map(|keys| Keyring::parse(keys.as_bytes())).transpose()?;
        match copy_again(context, &*storage, &**upstream, trust.or(keys.as_ref()), section, &mut mirror_state) {
            Ok(restored) => restorer.restored.extend(restored),
            Err(error) => context.progress.warn(&format!("upstream cannot supply the signed files: {error}")),
        }
    }
    let repository = match unless_damaged(Repository::find(&*storage, None))?.flatten() {
        Some(_) => Repository::open(&*storage, trust)?,
        None if mirror_state.is_of_a_copy() => {
            return restorer.restore_files(mirror_state.files()).map(|_| restorer.restored);
        }
        None => {
            let signer = keys::signer_of_lost_settings(context, &*storage)?;
            restorer.restored.push(restore_settings(
                &*storage,
                &signer,
                trust,
                context.matrix()?.as_ref(),
                context.progress,
            )?);
            Repository::open(&*storage, None)?
        }
    };
    let mut lost = restorer.restore_repository(&repository)?;
    drop(lock);

    match keys::signer(context, &*storage, &[]) {
        Ok(signer) => {
            let mut publisher = open_publisher(context, &*storage, &signer, &Naming::of(None))?;
            let heads = publisher.restore_heads()?;
            if !heads.is_empty() {
                restorer.restored.extend(heads);
                lost = restorer.restore_repository(&repository)?;
            }
            recover(context, &mut publisher, false)?;
            restorer.restored.extend(publisher.restore_all()?);
        }
        Err(error) if !mirror_state.is_of_a_copy() => {
            context.progress.note(&format!("nothing can be signed again: {error}"))
        }
        Err(_) => {}
    }

    let _lock = storage.lock(context.progress)?;
    let repository = Repository::open(&*storage, trust)?;
    restorer.restored.extend(repository.restore_site_files(&*storage, context.base_url.as_deref())?);
    repack::from_cache(context, &repository, &lost, given, &mut restorer)?;
    Ok(restorer.restored)
}

/// The signed files of an exact mirror, for as long as its upstream serves the same ones.
fn copy_again(
    context: &GlobalContext<'_>,
    storage: &dyn WritableStorage,
    upstream: &dyn Storage,
    trust: Option<&Keyring>,
    section: &Section,
    mirror_state: &mut MirrorState,
) -> Result<Vec<String>> {
    let Some(trust) = trust else { return Ok(Vec::new()) };
    let original = Repository::find(upstream, Some(trust))?.filter(|_| section.suite.is_none());
    let manifests = match &original {
        Some(original) => Manifest::unchanged_publications(original, storage)?,
        None => {
            let metadata =
                RepoMetadata { nearer: Some(storage), ..RepoMetadata::find(upstream, section, Some(trust))? };
            let is_same =
                mirror_state.mirrored.get(&metadata.folder).is_some_and(|mirrored| mirrored.date == metadata.date);
            Vec::from_iter(is_same.then(|| Manifest::of_metadata(&metadata, mirror_state)).transpose()?)
        }
    };
    if manifests.is_empty() {
        return Ok(Vec::new());
    }
    let before = storage.list("")?;
    // A repair deletes nothing.
    let grace = Duration::from_secs(u32::MAX.into());
    let copier =
        Copier { storage, original: original.as_ref(), base_url: context.base_url.as_deref(), grace, dry_run: false };
    copier.copy(&manifests, Transfer::new(upstream, storage, context.progress), mirror_state)?;
    let before = std::collections::BTreeSet::from_iter(before);
    let restored = storage.list("")?.into_iter().filter(|file| !before.contains(file) && !file.0.starts_with('.'));
    Ok(restored.map(|(path, _)| path).collect())
}
