//! Mirrors a whole repository, with its upstream's signatures.

use super::copy::Copier;
use super::foreign::{listing_if_current, manifest_of};
use super::images::warn_if_renamed;
use super::manifest::{Lineage, Manifest, lineage};
use super::report::Copied;
use super::state::MirrorState;
use super::upstream::{MirrorOptions, Upstream, older};
use crate::model::{Error, Result};
use crate::repo::{PublishOptions, Repository, refuse_occupied};
use crate::store::WritableStorage;

pub fn copy_whole(
    options: &PublishOptions<'_>,
    mirror: &MirrorOptions,
    source: &Upstream<'_>,
    storage: &dyn WritableStorage,
) -> Result<Copied> {
    let _lock = storage.lock(options.progress)?;
    let (mut mirror_state, origin) = (MirrorState::load(storage)?, source.origin());
    let copy = match (Repository::find(storage, None), source) {
        // A mirror's settings are its upstream's.
        (Ok(None), Upstream::Rockpkg(original)) if mirror_state.keys.contains_key(&origin.location()) => {
            Some(Repository::with_settings(storage, original.settings.clone())?)
        }
        (Err(error), Upstream::Rockpkg(original)) if error.is_damage && mirror_state.is_of_a_copy() => {
            Some(Repository::with_settings(storage, original.settings.clone())?)
        }
        (Ok(None), Upstream::Rockpkg(_)) if !mirror_state.is_used() => refuse_occupied(storage).map(|()| None)?,
        (found, _) => found?,
    };
    let occupied = || {
        Error::input(format!("{} holds another repository", storage.location()))
            .help("give each mirror a folder of its own with `--out`")
    };
    let original = if let Upstream::Rockpkg(repository) = source { Some(&**repository) } else { None };
    let copier = Copier { storage, original, base_url: options.base_url, grace: mirror.grace, dry_run: mirror.dry_run };
    let report = Copied::new(origin.location(), storage.location(), mirror.dry_run);
    let manifests = match source {
        Upstream::Foreign(_) if copy.is_some() => return Err(occupied()),
        Upstream::Foreign(metadata) => {
            mirror.check_age(
                origin,
                metadata.date,
                mirror_state.mirrored.get(&metadata.folder).map(|mirrored| mirrored.date),
            )?;
            metadata.downloads.use_scratch(storage.scratch());
            if !mirror_state.foreign_upstreams.insert(origin.location())
                && let Some(present) = listing_if_current(metadata, storage, &mirror_state)?
            {
                let garbage = copier.tidy(&metadata.folder, &present, &mut mirror_state)?;
                return Ok(Copied { garbage, index_date: Some(metadata.date), ..report });
            }
            vec![manifest_of(metadata, storage, &mirror_state, options.progress)?]
        }
        Upstream::Rockpkg(repository) => {
            let publications = repository.selected_publications(mirror.channel)?;
            match copy.as_ref().map(|copy| lineage(repository, copy, &publications)).transpose()? {
                Some(Lineage::Unrelated) => return Err(occupied()),
                Some(Lineage::Differs) if !mirror.allow_older => {
                    return Err(older(origin, "than this mirror, or has another history"));
                }
                _ => mirror_state.keys.insert(origin.location(), mirror.keys_to_remember(repository)?),
            };
            warn_if_renamed(repository, copy.as_ref(), &publications, options.progress)?;
            let manifest = |publication| Manifest::of_publication(repository, publication, copy.as_ref());
            publications.iter().map(manifest).collect::<Result<_>>()?
        }
    };
    let (moved, garbage) =
        copier.copy(&manifests, mirror.transfer(source, storage, options.progress)?, &mut mirror_state)?;
    let index_date = manifests.iter().map(|manifest| manifest.date).max();
    Ok(Copied { moved, garbage, index_date, ..report })
}
