//! The user's keys: a folder with a file for each, and the choice of the one to sign with.

use std::path::{Path, PathBuf};

use super::secret::Key;
use crate::model::{Error, Result, wording};
use crate::sys::{Lock, atomic, process};

pub struct KeyStore {
    pub folder: PathBuf,
}

/// 16 or 40 hex digits, as gpg prints them or as people paste them.
pub fn key_id(text: &str) -> Option<String> {
    let id = text.trim().trim_start_matches("0x").replace(' ', "").to_uppercase();
    ([16, 40].contains(&id.len()) && id.chars().all(|c| c.is_ascii_hexdigit())).then_some(id)
}

impl KeyStore {
    pub fn path_of(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{}.asc", key.certificate.fingerprint()))
    }

    pub fn all(&self) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        for entry in atomic::if_present(fs_err::read_dir(&self.folder))?.into_iter().flatten() {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == "asc") {
                keys.extend(Key::read_all(&path)?);
            }
        }
        keys.sort_by_key(|key| (key.certificate.created(), key.certificate.fingerprint()));
        Ok(keys)
    }

    /// Stops two concurrent first builds from each generating a key.
    pub fn lock(&self) -> Result<Lock> {
        Lock::exclusive(&self.folder.join(".lock"), || {})
    }

    /// Replaces an older copy of the key, but never replaces a secret key with a public one.
    pub fn save(&self, key: &Key) -> Result<PathBuf> {
        let path = self.path_of(key);
        if !key.has_secret() && path.exists() && Key::read_all(&path)?.iter().any(Key::has_secret) {
            return Err(Error::input(format!("{} already holds this key with its secret", path.display()))
                .help("import the secret key again, or remove that file to sign through gpg from now on"));
        }
        let next = path.with_extension("next");
        atomic::if_present(fs_err::remove_file(&next))?;
        atomic::create_secret(&next, key.armored()?.as_bytes())?;
        fs_err::rename(&next, &path)?;
        atomic::flush(&self.folder).map(|()| path)
    }

    /// The key that `--key` names: a file, or the id of a key here or in gpg's keyring.
    /// `expected` picks among several keys in a file.
    pub fn named(&self, name: &Path, expected: Option<&str>) -> Result<Key> {
        let Some(id) = name.to_str().and_then(key_id).filter(|_| !name.exists()) else {
            let mut keys = Key::read_all(name)?;
            keys.sort_by_key(|key| (Some(key.certificate.fingerprint().as_str()) == expected, key.has_secret()));
            let is_clear = |key: &Key| Some(key.certificate.fingerprint().as_str()) == expected;
            let last = keys.pop().filter(|last| {
                is_clear(last)
                    || keys.iter().all(|other| other.certificate.fingerprint() == last.certificate.fingerprint())
            });
            return last.ok_or_else(|| {
                Error::input(format!("{} holds several keys", name.display()))
                    .help("run `rockpkg key import` on it, then name one with `--key ID`")
            });
        };
        if let Some(key) = self.all()?.into_iter().find(|key| key.certificate.answers_to(&id)) {
            return Ok(key);
        }
        let exported = process::output(process::command("gpg").args(["--batch", "--export", &id]), &[]);
        exported.and_then(|bytes| Key::parse_all(&bytes)).ok().and_then(|mut keys| keys.pop()).ok_or_else(|| {
            Error::input(format!("there is no key {id} in {} or in gpg's keyring", self.folder.display()))
                .help("`rockpkg key list` shows the keys; `rockpkg key import FILE` adds one")
        })
    }

    /// The key for a repository that has none yet: a real one before a development key.
    pub fn preferred(&self) -> Result<Option<Key>> {
        let (development, mut real): (Vec<Key>, Vec<Key>) =
            self.all()?.into_iter().partition(|key| key.certificate.is_development());
        match real.len() {
            0 => Ok(development.into_iter().next()),
            1 => Ok(real.pop()),
            _ => Err(Error::input("there are several keys to sign with").help(format!(
                "pass `--key` with one of {}",
                wording::list(real.iter().map(|key| key.certificate.fingerprint()), ", ")
            ))),
        }
    }
}
