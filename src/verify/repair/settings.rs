//! Works out lost settings again, from what the repository's key has signed.

use std::collections::BTreeSet;

use crate::model::{Channel, Error, Manager, Progress, Result, limits, path, wording};
use crate::repo::index::ServedSubrepo;
use crate::repo::{Naming, PageSettings, Publication, RepoSettings, Repository, SETTINGS_PATH, SubrepoKind};
use crate::sign::{Keyring, Signer};
use crate::store::WritableStorage;
use crate::workspace::Matrix;

/// The caller holds the repository's lock. `matrix` supplies what no file tells. Returns the path that was written.
pub fn restore_settings(
    storage: &dyn WritableStorage,
    signer: &Signer,
    trust: Option<&Keyring>,
    matrix: Option<&Matrix>,
    progress: &dyn Progress,
) -> Result<String> {
    let (own, mut settings) =
        (signer.certificate.fingerprint(), RepoSettings::new(&Naming::of(matrix), &signer.certificate)?);
    settings.page = matrix.map(PageSettings::of).unwrap_or_default();
    settings.add_families(matrix.into_iter().flat_map(Matrix::families));
    let provisional = Repository::with_settings(storage, settings.clone())?;
    let (heads, _) = provisional.readable_heads(Channel::ALL.map(Publication::Channel).into_iter())?;
    if heads.is_empty() {
        return Err(Error::input(format!("the key {own} has signed no channel of {}", storage.location()))
            .help("name the repository's key with `--key`, or restore the state from a backup or a mirror"));
    }

    for (publication, (_, snapshot)) in &heads {
        for (name, stored) in snapshot.subrepos.iter().filter(|(_, stored)| stored.kind.manager().is_some()) {
            let name_in_config = |(file, _): &(String, u64)| {
                let stem = file.strip_suffix(".sources").or(file.strip_suffix(".repo"))?;
                Publication::checked_name(path::name(stem).strip_suffix(&format!("-{publication}"))?).ok()
            };
            settings.name =
                storage.list(&publication.path(name))?.iter().find_map(name_in_config).unwrap_or(settings.name);
            let served = ServedSubrepo::read(&provisional, publication, snapshot.channel, name, stored).ok();
            let origin = served
                .filter(|_| stored.kind == SubrepoKind::Distro(Manager::Apt))
                .and_then(|served| origin_in(&served));
            settings.origin = origin.unwrap_or(settings.origin);
        }
    }
    let named =
        storage.list("snapshots")?.into_iter().filter_map(|(file, _)| file.strip_suffix("/state/head")?.parse().ok());
    let names =
        named.filter_map(|publication| if let Publication::Named(name) = publication { Some(name) } else { None });
    settings.snapshots = BTreeSet::from_iter(names);

    if let Some(offered) = storage.read("key.asc", &limits::KEY_FILE)?.and_then(|bytes| Keyring::parse(&bytes).ok()) {
        let mut keys = Keyring::default();
        for fingerprint in offered.certificates().iter().map(|key| key.fingerprint()) {
            let known = if fingerprint == own {
                Some(&signer.certificate)
            } else {
                trust.and_then(|trust| trust.find(&fingerprint))
            };
            keys.add(known.ok_or_else(|| {
                Error::input(format!(
                    "{} holds the key {fingerprint} too, and no signed file lists it",
                    storage.name_of("key.asc")
                ))
                .help("if every key in that file is the repository's, pass it with `--trust`")
            })?);
        }
        keys.add(&signer.certificate);
        settings.next_signer = keys.certificates().last().map(|key| key.fingerprint()).filter(|last| *last != own);
        settings.keys = keys.armored()?;
    }
    storage.replace(SETTINGS_PATH, &signer.cleartext(&serde_json::to_string_pretty(&settings)?)?)?;
    let of_matrix =
        if matrix.is_some() { "" } else { ", and until the next build so are the GPUs and the distros' families" };
    progress.warn(&format!(
        "the new settings list {}. The names of deleted snapshots are forgotten{of_matrix}",
        wording::count(settings.snapshots.len(), "named snapshot")
    ));
    Ok(SETTINGS_PATH.into())
}

fn origin_in(served: &ServedSubrepo<'_>) -> Option<String> {
    let (_, signed) = served.all_metadata.first()?.release_files.iter().find(|(name, _)| name == "InRelease")?;
    Keyring::unverified_text(signed).ok()?.lines().find_map(|line| Some(line.strip_prefix("Origin: ")?.to_owned()))
}
