//! Restores what can be derived from the state, taken from the cache or fetched from a mirror's upstream.
//! The checks that follow name the rest.

use std::collections::BTreeMap;

use super::copies::{Lost, Restorer, warn_unsupplied};
use super::settings::restore_settings;
use crate::mirror::{MirrorState, copy_again};
use crate::model::{Error, Result, unless_damaged};
use crate::repo::{Naming, PublishOptions, Repository};
use crate::sign::Keyring;
use crate::site::files::restore_site_files;
use crate::store;
use crate::store::{Storage, WritableStorage, http};
use crate::verify::options::VerifyOptions;
use crate::workspace::matrix_in;

/// A mirror remembers no secret, so the user may give an upstream's address again with its own.
fn open_upstreams(mirror_state: &MirrorState, verify: &VerifyOptions) -> Result<Vec<Box<dyn Storage>>> {
    let mut addresses: BTreeMap<&str, &String> =
        mirror_state.upstreams().map(|known| (known.as_str(), known)).collect();
    for typed in &verify.upstreams {
        let shown = http::shown(typed);
        *addresses.get_mut(shown.trim_end_matches('/')).ok_or_else(|| {
            Error::input(format!("this is no mirror of {shown}"))
                .help("give `--upstream` the address that `rockpkg mirror` was given")
        })? = typed;
    }
    addresses.values().map(|address| store::open_storage(address, &verify.web)).collect()
}

/// Returns what was restored. `repack` is given the packages that no copy was found of.
pub fn repair_repository(
    options: &PublishOptions<'_>,
    storage: &dyn WritableStorage,
    trust: Option<&Keyring>,
    verify: &VerifyOptions,
    repack: impl FnOnce(&Repository<'_>, &[Lost], &mut Restorer<'_>) -> Result<()>,
) -> Result<Vec<String>> {
    let mut mirror_state = MirrorState::load(storage)?;
    let has_settings = unless_damaged(Repository::find(storage, None))?.flatten().is_some();
    if !has_settings
        && !mirror_state.is_of_a_copy()
        && Repository::claimed_settings(storage).is_ok_and(|found| found.is_none())
    {
        return Ok(Vec::new());
    }
    let upstreams = open_upstreams(&mirror_state, verify)?;
    let mut restorer = Restorer { storage, upstreams: &upstreams, progress: options.progress, restored: Vec::new() };

    let lock = storage.lock(options.progress)?;
    for upstream in &upstreams {
        let keys =
            mirror_state.keys.get(&upstream.location()).map(|keys| Keyring::parse(keys.as_bytes())).transpose()?;
        match copy_again(options, storage, &**upstream, trust.or(keys.as_ref()), &verify.section, &mut mirror_state) {
            Ok(restored) => restorer.restored.extend(restored),
            Err(error) => warn_unsupplied(options.progress, &**upstream, "the signed files", error),
        }
    }
    let repository = match unless_damaged(Repository::find(storage, None))?.flatten() {
        Some(_) => Repository::open(storage, trust)?,
        None if mirror_state.is_of_a_copy() => {
            return restorer.restore_files(mirror_state.files()).map(|_| restorer.restored);
        }
        None => {
            let signer = options.keys.signer_of_lost_settings(storage)?;
            restorer.restored.push(restore_settings(
                storage,
                &signer,
                trust,
                matrix_in(options.keys.workspace)?.as_ref(),
                options.progress,
            )?);
            Repository::open(storage, None)?
        }
    };
    let mut lost = restorer.restore_repository(&repository)?;
    drop(lock);

    match options.keys.signer(storage, &[]) {
        Ok(signer) => {
            let mut publisher = options.lock(storage, &signer, &Naming::of(None))?;
            let heads = publisher.restore_heads()?;
            if !heads.is_empty() {
                restorer.restored.extend(heads);
                lost = restorer.restore_repository(&repository)?;
            }
            options.recover(&mut publisher, false)?;
            restorer.restored.extend(publisher.restore_all()?);
        }
        Err(error) if !mirror_state.is_of_a_copy() => {
            options.progress.note(&format!("nothing can be signed again: {error}"))
        }
        Err(_) => {}
    }

    let _lock = storage.lock(options.progress)?;
    let repository = Repository::open(storage, trust)?;
    restorer.restored.extend(restore_site_files(&repository, storage, options.base_url)?);
    repack(&repository, &lost, &mut restorer)?;
    Ok(restorer.restored)
}
