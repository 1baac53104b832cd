//! Mends what can be derived from the state, taken from the cache or fetched from a mirror's upstream.
//! The checks that follow name the rest.

use std::time::Duration;

use super::{Given, repack};
use crate::model::{Result, unless_damaged};
use crate::ops::repo::{open_publisher, recover};
use crate::ops::{Setup, keys};
use crate::repo::catalog::{Catalog, Section};
use crate::repo::copy::{Copier, Edition, Ledger, Transfer};
use crate::repo::repair::{Mender, restore_settings};
use crate::repo::{Naming, Repository};
use crate::sign::Keyring;
use crate::store::{self, Readable, Site};

/// Returns what was restored.
pub fn repair(setup: &Setup<'_>, trust: Option<&Keyring>, section: &Section, given: &Given) -> Result<Vec<String>> {
    let site = setup.site()?;
    let mut ledger = Ledger::load(&*site)?;
    let has_settings = unless_damaged(Repository::find(&*site, None))?.flatten().is_some();
    if !has_settings
        && !ledger.is_of_a_copy()
        && Repository::claimed_settings(&*site).is_ok_and(|found| found.is_none())
    {
        return Ok(Vec::new());
    }
    let upstreams = ledger.upstreams().map(|location| store::open_readable(location)).collect::<Result<Vec<_>>>()?;
    let mut mender = Mender { site: &*site, upstreams: &upstreams, progress: setup.progress, restored: Vec::new() };

    let lock = site.lock(setup.progress)?;
    for upstream in &upstreams {
        let keys = ledger.keys.get(&upstream.location()).map(|keys| Keyring::parse(keys.as_bytes())).transpose()?;
        match copy_again(setup, &*site, &**upstream, trust.or(keys.as_ref()), section, &mut ledger) {
            Ok(restored) => mender.restored.extend(restored),
            Err(error) => setup.progress.warn(&format!("upstream cannot supply the signed files: {error}")),
        }
    }
    let repository = match unless_damaged(Repository::find(&*site, None))?.flatten() {
        Some(_) => Repository::open(&*site, trust)?,
        None if ledger.is_of_a_copy() => return mender.restore_files(ledger.files()).map(|_| mender.restored),
        None => {
            let signer = keys::signer_of_lost_settings(setup, &*site)?;
            mender.restored.push(restore_settings(&*site, &signer, trust, setup.matrix()?.as_ref(), setup.progress)?);
            Repository::open(&*site, None)?
        }
    };
    let mut lost = mender.restore_repository(&repository)?;
    drop(lock);

    match keys::signer(setup, &*site, &[]) {
        Ok(signer) => {
            let mut publisher = open_publisher(setup, &*site, &signer, &Naming::of(None))?;
            let heads = publisher.restore_heads()?;
            if !heads.is_empty() {
                mender.restored.extend(heads);
                lost = mender.restore_repository(&repository)?;
            }
            recover(setup, &mut publisher, false)?;
            mender.restored.extend(publisher.restore_all()?);
        }
        Err(error) if !ledger.is_of_a_copy() => setup.progress.note(&format!("nothing can be signed again: {error}")),
        Err(_) => {}
    }

    let _lock = site.lock(setup.progress)?;
    let repository = Repository::open(&*site, trust)?;
    mender.restored.extend(repository.restore_site_files(&*site, setup.base_url.as_deref())?);
    repack::from_cache(setup, &repository, &lost, given, &mut mender)?;
    Ok(mender.restored)
}

/// The signed files of an exact mirror, for as long as its upstream serves the same ones.
fn copy_again(
    setup: &Setup<'_>,
    site: &dyn Site,
    upstream: &dyn Readable,
    trust: Option<&Keyring>,
    section: &Section,
    ledger: &mut Ledger,
) -> Result<Vec<String>> {
    let Some(trust) = trust else { return Ok(Vec::new()) };
    let original = Repository::find(upstream, Some(trust))?.filter(|_| section.suite.is_none());
    let editions = match &original {
        Some(original) => Edition::unchanged_areas(original, site)?,
        None => {
            let catalog = Catalog { nearer: Some(site), ..Catalog::find(upstream, section, Some(trust))? };
            let is_same = ledger.mirrored.get(&catalog.folder).is_some_and(|mirrored| mirrored.date == catalog.date);
            Vec::from_iter(is_same.then(|| Edition::of_catalog(&catalog, ledger)).transpose()?)
        }
    };
    if editions.is_empty() {
        return Ok(Vec::new());
    }
    let before = site.list("")?;
    // A repair deletes nothing.
    let grace = Duration::from_secs(u32::MAX.into());
    let copier =
        Copier { site, original: original.as_ref(), base_url: setup.base_url.as_deref(), grace, dry_run: false };
    copier.copy(&editions, Transfer::new(upstream, site, setup.progress), ledger)?;
    let before = std::collections::BTreeSet::from_iter(before);
    let restored = site.list("")?.into_iter().filter(|file| !before.contains(file) && !file.0.starts_with('.'));
    Ok(restored.map(|(path, _)| path).collect())
}
