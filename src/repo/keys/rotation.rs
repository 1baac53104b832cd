//! Moves a repository to a new key, in two steps with an overlap between them.
//!
//! During the overlap the old key still signs, while `key.asc`, the client configs and a keyring
//! package give clients both. Finishing makes the new key sign.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::keyring_package;
use super::manage::KeyInfo;
use super::select::KeyOptions;
use crate::model::{Error, Result};
use crate::repo::options::PublishOptions;
use crate::repo::publish::Publisher;
use crate::repo::state::{Journal, Naming, Repository};
use crate::sign::{Access, Key, NewKey, Signer};
use crate::store::WritableStorage;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Rotation {
    pub finished: bool,
    pub new_key: KeyInfo,
    pub keyring_package: String,
}

pub struct Successor<'a> {
    /// A file or an id, as for `--key`.
    pub key: Option<&'a Path>,
    pub passphrase_file: Option<PathBuf>,
}

impl Successor<'_> {
    fn access(&self, keys: &KeyOptions<'_>) -> Access {
        Access {
            passphrase_file: self.passphrase_file.clone().or(keys.access.passphrase_file.clone()),
            ..keys.access.clone()
        }
    }

    /// The key that was named, else the one that a rotation under way has announced.
    fn find(&self, keys: &KeyOptions<'_>, announced: Option<&String>) -> Result<Option<Key>> {
        let name = self.key.or(announced.map(Path::new));
        name.map(|name| keys.store().named(name, announced.map(String::as_str))).transpose()
    }

    fn signer(&self, keys: &KeyOptions<'_>, key: Key, repository: &Repository<'_>) -> Result<Signer> {
        let heads = repository.readable_channels()?;
        let old_rpm =
            keys.old_rpm(heads.values().flat_map(|(_, snapshot)| snapshot.subrepos.keys()).map(String::as_str))?;
        key.certificate.check_fit_to_sign(old_rpm.as_deref(), keys.progress)?;
        // If this key has its own secret, the sign command belongs to the old key.
        let access = self.access(keys);
        let sign_command = access.sign_command.filter(|_| !key.has_secret());
        Signer::new(key, &Access { sign_command, ..access })
    }
}

pub fn start(
    options: &PublishOptions<'_>,
    publisher: &mut Publisher<'_>,
    successor: &Successor<'_>,
) -> Result<Rotation> {
    let key = match successor.find(&options.keys, publisher.repository.settings.next_signer.as_ref())? {
        Some(key) => key,
        None => {
            let user = if publisher.signer.certificate.is_development() {
                options.keys.default_user()?
            } else {
                publisher.signer.certificate.user()
            };
            let passphrase = successor.access(&options.keys).passphrase()?.filter(|passphrase| !passphrase.is_empty());
            let key = NewKey { user: &user, passphrase: passphrase.as_deref(), ..NewKey::DEVELOPMENT }.generate()?;
            options
                .progress
                .note(&format!("made the new key {}; keep a copy in a safe place", options.keys.save(&key)?.display()));
            key
        }
    };
    let new = successor.signer(&options.keys, key, &publisher.repository)?;
    let fingerprint = new.certificate.fingerprint();
    if fingerprint == publisher.repository.settings.signer {
        return Err(Error::input(format!("the key {fingerprint} signs the repository already"))
            .help("name the new key, or none to have one made"));
    }
    let mut keys = publisher.repository.keys.clone();
    keys.add(&new.certificate);
    let keys = keys.armored()?;
    publisher.change_journal(|journal| journal.announces_key = true)?;
    publisher
        .change_settings(Some(&new), |settings| (settings.keys, settings.next_signer) = (keys, Some(fingerprint)))?;
    keyring_package::publish(publisher, &(options.open_cache)()?)?;
    Ok(report(&publisher.repository, &new, false))
}

pub fn finish(
    options: &PublishOptions<'_>,
    storage: &dyn WritableStorage,
    successor: &Successor<'_>,
) -> Result<Rotation> {
    let settings = Repository::claimed_settings(storage)?.ok_or_else(|| Repository::absent(storage))?;
    let naming = Naming { name: settings.name.clone(), origin: settings.origin.clone() };
    let lock = |signer| Publisher::lock(storage, signer, options.site, &naming, options.base_url, options.progress);
    let not_started = || {
        Error::input("no rotation is under way")
            .help("start one with `rockpkg key rotate`, and give clients time to take the new key")
    };
    let unchecked = Repository::with_settings(storage, settings.clone())?;
    // An interrupted run may have changed the settings and left the rest undone.
    let already_signs = settings.next_signer.is_none()
        && (Journal::load(storage)?.new_signer.as_ref() == Some(&settings.signer)
            || unchecked.serves_under_an_old_key()?);
    let announced =
        settings.next_signer.as_ref().or(already_signs.then_some(&settings.signer)).ok_or_else(not_started)?;
    let key = successor.find(&options.keys, Some(announced))?.filter(|key| key.certificate.fingerprint() == *announced);
    let key = key.ok_or_else(|| {
        Error::input(format!("clients were given the key {announced}"))
            .help("name that key, or start again with `rockpkg key rotate NEW`")
    })?;
    let new = successor.signer(&options.keys, key, &unchecked)?;
    // The old key signs too if it still can, for mirrors that missed the overlap.
    let old = (!already_signs).then(|| options.keys.signer(storage, &[]).ok()).flatten();
    if !already_signs {
        let mut publisher = lock(old.as_ref().unwrap_or(&new))?;
        if old.is_some() {
            options.recover(&mut publisher, false)?;
        }
        publisher.change_journal(|journal| journal.new_signer = Some(announced.clone()))?;
        publisher.change_settings(old.as_ref().and(Some(&new)), |settings| {
            (settings.signer, settings.next_signer) = (announced.clone(), None);
        })?;
    }
    let mut publisher = lock(&new)?;
    if already_signs {
        publisher.recover(false)?;
    }
    publisher.finish()?;
    publisher.end_once(|journal| (journal.new_signer, journal.announces_key) = (None, false))?;
    Ok(report(&publisher.repository, &new, true))
}

fn report(repository: &Repository<'_>, new: &Signer, finished: bool) -> Rotation {
    Rotation { finished, new_key: (&new.certificate).into(), keyring_package: keyring_package::name(repository) }
}
