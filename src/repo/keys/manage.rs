//! Generates, imports, lists and exports keys.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::select::KeyOptions;
use crate::model::{Error, Result};
use crate::repo::state::{RepoSettings, Repository};
use crate::sign::{Certificate, Key, NewKey};
use crate::store;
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
pub struct KeyList {
    pub keys: Vec<StoredKey>,
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    match atomic::create_secret(path, text.as_bytes())? {
        true => Ok(()),
        false => Err(Error::input(format!("{} is already there", path.display()))
            .help("name another file; a key that is overwritten is lost")),
    }
}

pub struct KeyRequest {
    pub user: Option<String>,
    pub bits: u32,
    pub lifetime: Option<Duration>,
    pub output: Option<PathBuf>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Exported {
    #[serde(flatten)]
    pub info: KeyInfo,
    /// `None` if it went to a file.
    pub armored: Option<String>,
}

impl KeyOptions<'_> {
    pub fn generate(&self, wanted: KeyRequest) -> Result<KeyList> {
        let user = wanted.user.map_or_else(|| self.default_user(), Ok)?;
        wanted.output.iter().try_for_each(|path| self.refuse_if_served(path))?;
        let passphrase = self.access.passphrase()?.filter(|passphrase| !passphrase.is_empty());
        let key =
            NewKey { user: &user, bits: wanted.bits, lifetime: wanted.lifetime, passphrase: passphrase.as_deref() };
        let key = key.generate()?;
        let path = match wanted.output {
            Some(path) => write_new(&path, &key.armored()?).map(|()| path)?,
            None => self.save(&key)?,
        };
        Ok(self.describe_new(vec![(key, path)]))
    }

    /// Stores all of a file's keys, or none if one of them is unfit.
    pub fn import(&self, file: &Path) -> Result<KeyList> {
        let (mut keys, old_rpm) = (Key::read_all(file)?, self.old_rpm([])?);
        // A file may hold both halves of a key.
        keys.sort_by_key(|key| (key.certificate.fingerprint(), !key.has_secret()));
        keys.dedup_by_key(|key| key.certificate.fingerprint());
        keys.iter().try_for_each(|key| key.certificate.check_fit_to_sign(old_rpm.as_deref(), self.progress))?;
        let stored = keys.into_iter().map(|key| self.save(&key).map(|path| (key, path))).collect::<Result<_>>()?;
        Ok(self.describe_new(stored))
    }

    pub fn list(&self) -> Result<KeyList> {
        let store = self.store();
        Ok(self.describe_all(store.all()?.into_iter().map(|key| (key.clone(), store.path_of(&key))).collect()))
    }

    pub fn export(&self, with_secret: bool, output: Option<&Path>) -> Result<Exported> {
        let storage = store::open_writable(&self.out, self.retry)?;
        let key = self.chosen(&*storage)?.ok_or_else(|| {
            Error::input("there is no key to export")
                .help("make one with `rockpkg key generate`, or name one with `--key`")
        })?;
        if with_secret && !key.has_secret() {
            return Err(Error::input("rockpkg has only this key's public half").help("export its secret with gpg"));
        }
        let armored = if with_secret { key.armored()? } else { key.certificate.armored()? };
        match output {
            Some(path) if with_secret => self.refuse_if_served(path).and_then(|()| write_new(path, &armored))?,
            Some(path) if Key::read_all(path).is_ok_and(|keys| keys.iter().any(Key::has_secret)) => {
                return Err(Error::input(format!("{} holds a secret key", path.display())).help("name another file"));
            }
            Some(path) => atomic::write(path, armored.as_bytes())?,
            None => {}
        }
        Ok(Exported { info: (&key.certificate).into(), armored: output.is_none().then_some(armored) })
    }

    /// Keys are worth showing even if the repository cannot be read.
    fn settings_if_readable(&self) -> Option<RepoSettings> {
        store::open_writable(&self.out, self.retry)
            .and_then(|storage| Repository::claimed_settings(&*storage))
            .ok()
            .flatten()
    }

    /// Describes new keys, and says so if another key still signs the repository.
    fn describe_new(&self, keys: Vec<(Key, PathBuf)>) -> KeyList {
        let keys = self.describe_all(keys);
        if let Some(settings) =
            self.settings_if_readable().filter(|_| keys.keys.iter().all(|key| !key.signs_repository))
        {
            self.progress.note(&format!(
            "{} keeps the key that it has, {}\nmove it to a new key with `rockpkg key rotate KEY`, or publish elsewhere with `--out`",
            self.out,
            settings.signer
        ));
        }
        keys
    }

    fn describe_all(&self, keys: Vec<(Key, PathBuf)>) -> KeyList {
        let settings = self.settings_if_readable();
        let describe = |(key, path): (Key, PathBuf)| StoredKey {
            signs_repository: settings
                .as_ref()
                .is_some_and(|settings| settings.signer == key.certificate.fingerprint()),
            info: (&key.certificate).into(),
            has_secret: key.has_secret(),
            path,
        };
        KeyList { keys: keys.into_iter().map(describe).collect() }
    }
}
