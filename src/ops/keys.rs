//! Makes, imports, lists and exports keys, and picks the one that signs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::context::GlobalContext;
use crate::model::{Distro, Error, Result};
use crate::repo::state::{Repository, Settings};
use crate::sign::{Certificate, Key, NewKey, Signer};
use crate::store::Storage;
use crate::sys::atomic;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct KeyInfo {
    pub fingerprint: String,
    pub user: String,
    pub algorithm: String,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    pub development: bool,
}

impl From<&Certificate> for KeyInfo {
    fn from(certificate: &Certificate) -> Self {
        Self {
            fingerprint: certificate.fingerprint(),
            user: certificate.user(),
            algorithm: certificate.algorithm(),
            created: certificate.created(),
            expires: certificate.expires(),
            development: certificate.is_development(),
        }
    }
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct StoredKey {
    #[serde(flatten)]
    pub info: KeyInfo,
    pub path: PathBuf,
    /// False if gpg or a command signs with it.
    pub has_secret: bool,
    pub signs_repository: bool,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Keys {
    pub keys: Vec<StoredKey>,
}

/// Keys are worth showing even if the repository cannot be read.
fn settings_if_readable(context: &GlobalContext<'_>) -> Option<Settings> {
    context.storage().and_then(|storage| Repository::claimed_settings(&*storage)).ok().flatten()
}

/// Describes new keys, and says so if the repository goes on with another.
fn introduced(context: &GlobalContext<'_>, keys: Vec<(Key, PathBuf)>) -> Keys {
    let keys = described(context, keys);
    if let Some(settings) = settings_if_readable(context).filter(|_| keys.keys.iter().all(|key| !key.signs_repository))
    {
        context.progress.note(&format!(
            "{} keeps the key that it has, {}\nmove it to a new key with `rockpkg key rotate KEY`, or publish elsewhere with `--out`",
            context.out(),
            settings.signer
        ));
    }
    keys
}

fn described(context: &GlobalContext<'_>, keys: Vec<(Key, PathBuf)>) -> Keys {
    let settings = settings_if_readable(context);
    let describe = |(key, path): (Key, PathBuf)| StoredKey {
        signs_repository: settings.as_ref().is_some_and(|settings| settings.signer == key.certificate.fingerprint()),
        info: (&key.certificate).into(),
        has_secret: key.has_secret(),
        path,
    };
    Keys { keys: keys.into_iter().map(describe).collect() }
}

pub(super) fn store(context: &GlobalContext<'_>, key: &Key) -> Result<PathBuf> {
    context.refuse_if_served(&context.key_store().folder)?;
    context.make_own_folder()?;
    context.key_store().save(key)
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    match atomic::create_secret(path, text.as_bytes())? {
        true => Ok(()),
        false => Err(Error::input(format!("{} is already there", path.display()))
            .help("name another file; a key that is overwritten is lost")),
    }
}

pub(super) fn default_user(context: &GlobalContext<'_>) -> Result<String> {
    context.matrix()?.map(|matrix| matrix.maintainer).ok_or_else(|| {
        Error::input("the new key needs a name")
            .help("make it with: rockpkg key generate --name \"Release Team <release@example.org>\"")
    })
}

pub struct Wanted {
    pub user: Option<String>,
    pub bits: u32,
    pub lifetime: Option<Duration>,
    pub output: Option<PathBuf>,
}

pub fn generate(context: &GlobalContext<'_>, wanted: Wanted) -> Result<Keys> {
    let user = wanted.user.map_or_else(|| default_user(context), Ok)?;
    wanted.output.iter().try_for_each(|path| context.refuse_if_served(path))?;
    let passphrase = context.access.passphrase()?.filter(|passphrase| !passphrase.is_empty());
    let key = NewKey { user: &user, bits: wanted.bits, lifetime: wanted.lifetime, passphrase: passphrase.as_deref() };
    let key = key.generate()?;
    let path = match wanted.output {
        Some(path) => write_new(&path, &key.armored()?).map(|()| path)?,
        None => store(context, &key)?,
    };
    Ok(introduced(context, vec![(key, path)]))
}

/// Stores all of a file's keys, or none if one of them is unfit.
pub fn import(context: &GlobalContext<'_>, file: &Path) -> Result<Keys> {
    let (mut keys, old_rpm) = (Key::read_all(file)?, old_rpm(context, [])?);
    // A file may hold both halves of a key.
    keys.sort_by_key(|key| (key.certificate.fingerprint(), !key.has_secret()));
    keys.dedup_by_key(|key| key.certificate.fingerprint());
    keys.iter().try_for_each(|key| key.certificate.check_fit_to_sign(old_rpm.as_deref(), context.progress))?;
    let stored = keys.into_iter().map(|key| store(context, &key).map(|path| (key, path))).collect::<Result<_>>()?;
    Ok(introduced(context, stored))
}

pub fn list(context: &GlobalContext<'_>) -> Result<Keys> {
    let store = context.key_store();
    Ok(described(context, store.all()?.into_iter().map(|key| (key.clone(), store.path_of(&key))).collect()))
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Exported {
    #[serde(flatten)]
    pub info: KeyInfo,
    /// `None` if it went to a file.
    pub armored: Option<String>,
}

pub fn export(context: &GlobalContext<'_>, with_secret: bool, output: Option<&Path>) -> Result<Exported> {
    let storage = context.storage()?;
    let key = chosen(context, &*storage)?.ok_or_else(|| {
        Error::input("there is no key to export").help("make one with `rockpkg key generate`, or name one with `--key`")
    })?;
    if with_secret && !key.has_secret() {
        return Err(Error::input("rockpkg has only this key's public half").help("export its secret with gpg"));
    }
    let armored = if with_secret { key.armored()? } else { key.certificate.armored()? };
    match output {
        Some(path) if with_secret => context.refuse_if_served(path).and_then(|()| write_new(path, &armored))?,
        Some(path) if Key::read_all(path).is_ok_and(|keys| keys.iter().any(Key::has_secret)) => {
            return Err(Error::input(format!("{} holds a secret key", path.display())).help("name another file"));
        }
        Some(path) => atomic::write(path, armored.as_bytes())?,
        None => {}
    }
    Ok(Exported { info: (&key.certificate).into(), armored: output.is_none().then_some(armored) })
}

/// The key that `--key` names, else the repository's, else the best that is stored.
pub(super) fn chosen(context: &GlobalContext<'_>, storage: &dyn Storage) -> Result<Option<Key>> {
    let (store, expected) =
        (context.key_store(), Repository::claimed_settings(storage)?.map(|Settings { signer, .. }| signer));
    let key = match (&context.key, &expected) {
        (Some(name), _) => Some(store.named(name, expected.as_deref())?),
        (None, Some(expected)) => store.all()?.into_iter().find(|key| key.certificate.fingerprint() == *expected),
        (None, None) => store.preferred()?,
    };
    match expected {
        Some(expected) if key.as_ref().is_none_or(|key| key.certificate.fingerprint() != expected) => {
            Err(Repository::signed_by_another(storage, &expected))
        }
        _ => Ok(key),
    }
}

/// A distro of the matrix, or among `others`, whose rpm takes only RSA keys.
pub(super) fn old_rpm<'a>(
    context: &GlobalContext<'_>,
    others: impl IntoIterator<Item = &'a str>,
) -> Result<Option<String>> {
    let of_matrix = context.matrix()?.into_iter().flat_map(|matrix| matrix.distros).map(|distro| distro.id);
    let all = others.into_iter().map(String::from).chain(of_matrix);
    Ok(all.filter(|id| Distro::has_old_rpm(id)).min_by_key(|id| Distro::family_of(id) != "rhel"))
}

/// The key that signs this repository, checked and unlocked. A new repository may get a development key.
pub(super) fn signer(context: &GlobalContext<'_>, storage: &dyn Storage, distros: &[String]) -> Result<Signer> {
    let secrets = context.key.iter().chain(&context.access.passphrase_file).filter(|path| path.exists());
    secrets.into_iter().try_for_each(|path| context.refuse_if_served(path))?;
    let key = chosen(context, storage)?;
    refuse_development(context, key.as_ref().is_none_or(|key| key.certificate.is_development()), storage)?;
    unlocked(context, key.map_or_else(|| development_key(context), Ok)?, distros)
}

/// The key that `--key` names, else the best that is stored, since no settings say which one signs.
pub(super) fn signer_of_lost_settings(context: &GlobalContext<'_>, storage: &dyn Storage) -> Result<Signer> {
    let store = context.key_store();
    let key = context.key.as_ref().map_or_else(|| store.preferred(), |name| store.named(name, None).map(Some))?;
    let missing = || {
        Error::input(format!("the settings of {} are lost, and only its key can write them again", storage.location()))
            .help("name that key with `--key`")
    };
    unlocked(context, key.ok_or_else(missing)?, &[])
}

/// Slurm's nodes see the workspace, and run recipes as the user who owns the key.
pub(super) fn warn_if_nodes_can_sign(context: &GlobalContext<'_>, storage: &dyn Storage) -> Result<()> {
    let is_real = |key: &Key| key.has_secret() && !key.certificate.is_development();
    let Some(key) = chosen(context, storage)?.filter(is_real) else { return Ok(()) };
    let file = context.key.clone().filter(|name| name.exists()).unwrap_or_else(|| context.key_store().path_of(&key));
    let is_seen = |path: &Path| context.in_workspace(path).is_some();
    if is_seen(&file) && (key.is_bare() || context.access.passphrase_file.as_deref().is_some_and(is_seen)) {
        context.progress.warn(&format!(
            "the nodes see the workspace, so a recipe could sign with {}\nkeep the key or its passphrase off the shared file system, and name it with `--key` or `--passphrase-file`",
            file.display()
        ));
    }
    Ok(())
}

/// Clients come to trust what is in a bucket, and a development key is soon lost.
pub(super) fn refuse_development(
    context: &GlobalContext<'_>,
    is_development: bool,
    storage: &dyn Storage,
) -> Result<()> {
    match is_development && storage.local_path("").is_none() && !context.allow_dev_key {
        true => Err(Error::input(format!("{} would be signed with a development key", storage.location())).help(
            "sign with a key from `rockpkg key generate` or `key import` (`key rotate` moves a repository to one), or pass `--allow-dev-key`",
        )),
        false => Ok(()),
    }
}

pub(super) fn unlocked(context: &GlobalContext<'_>, key: Key, distros: &[String]) -> Result<Signer> {
    let old_rpm = old_rpm(context, distros.iter().map(String::as_str))?;
    key.certificate.check_fit_to_sign(old_rpm.as_deref(), context.progress)?;
    Signer::new(key, &context.access)
}

fn development_key(context: &GlobalContext<'_>) -> Result<Key> {
    context.refuse_if_served(&context.key_store().folder)?;
    let _lock = context.key_store().lock()?;
    if let Some(key) = context.key_store().preferred()? {
        return Ok(key);
    }
    let key = NewKey::DEVELOPMENT.generate()?;
    let path = store(context, &key)?;
    context.progress.note(&format!(
        "there was no key, so a development key was made: {}\nfor a real release, run `rockpkg key generate` or `rockpkg key import` first",
        path.display()
    ));
    Ok(key)
}
