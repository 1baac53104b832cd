//! Picks the key that signs a repository, checks it and unlocks it.

use std::path::{Path, PathBuf};

use crate::model::{Distro, Error, Progress, Result};
use crate::repo::state::{RepoSettings, Repository};
use crate::sign::{Access, Key, KeyStore, NewKey, Signer};
use crate::store::{Retry, Storage};
use crate::workspace::{make_private_folder, matrix_in, path_from, private_folder};

/// The flags and folders that decide which key is used.
pub struct KeyOptions<'a> {
    pub workspace: &'a Path,
    /// The repository's folder or address.
    pub out: String,
    pub retry: Retry,
    /// A file or an id, from `--key`.
    pub named: Option<&'a Path>,
    pub access: &'a Access,
    pub allow_development: bool,
    pub progress: &'a dyn Progress,
}

impl KeyOptions<'_> {
    pub fn store(&self) -> KeyStore {
        KeyStore { folder: private_folder(self.workspace).join("keys") }
    }

    /// Anyone may download what lies in the repository.
    pub fn refuse_if_served(&self, secret: &Path) -> Result<()> {
        path_from(Path::new(&self.out), secret).map_or(Ok(()), |_| {
            Err(Error::input(format!("{} lies inside the repository, which is served", secret.display()))
                .help("keep keys and passphrases outside the folder that `--out` names"))
        })
    }

    pub fn save(&self, key: &Key) -> Result<PathBuf> {
        self.refuse_if_served(&self.store().folder)?;
        make_private_folder(self.workspace)?;
        self.store().save(key)
    }

    pub fn default_user(&self) -> Result<String> {
        matrix_in(self.workspace)?.map(|matrix| matrix.maintainer).ok_or_else(|| {
            Error::input("the new key needs a name")
                .help("make it with: rockpkg key generate --name \"Release Team <release@example.org>\"")
        })
    }

    /// The key that `--key` names, else the repository's, else the best that is stored.
    pub fn chosen(&self, storage: &dyn Storage) -> Result<Option<Key>> {
        let (store, expected) =
            (self.store(), Repository::claimed_settings(storage)?.map(|RepoSettings { signer, .. }| signer));
        let key = match (self.named, &expected) {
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
    pub fn old_rpm<'a>(&self, others: impl IntoIterator<Item = &'a str>) -> Result<Option<String>> {
        let of_matrix =
            matrix_in(self.workspace)?.into_iter().flat_map(|matrix| matrix.distros).map(|distro| distro.id);
        let all = others.into_iter().map(String::from).chain(of_matrix);
        Ok(all.filter(|id| Distro::has_old_rpm(id)).min_by_key(|id| Distro::family_of(id) != "rhel"))
    }

    /// The key that signs this repository, checked and unlocked. A new repository may get a development key.
    pub fn signer(&self, storage: &dyn Storage, distros: &[String]) -> Result<Signer> {
        let secrets = self.named.into_iter().chain(self.access.passphrase_file.as_deref()).filter(|path| path.exists());
        secrets.into_iter().try_for_each(|path| self.refuse_if_served(path))?;
        let key = self.chosen(storage)?;
        self.refuse_development(key.as_ref().is_none_or(|key| key.certificate.is_development()), storage)?;
        self.unlocked(key.map_or_else(|| self.development_key(), Ok)?, distros)
    }

    /// The key that `--key` names, else the best that is stored, since no settings say which one signs.
    pub fn signer_of_lost_settings(&self, storage: &dyn Storage) -> Result<Signer> {
        let store = self.store();
        let key = self.named.map_or_else(|| store.preferred(), |name| store.named(name, None).map(Some))?;
        let missing = || {
            Error::input(format!(
                "the settings of {} are lost, and only its key can write them again",
                storage.location()
            ))
            .help("name that key with `--key`")
        };
        self.unlocked(key.ok_or_else(missing)?, &[])
    }

    /// Slurm's nodes see the workspace, and run recipes as the user who owns the key.
    pub fn warn_if_nodes_can_sign(&self, storage: &dyn Storage) -> Result<()> {
        let is_real = |key: &Key| key.has_secret() && !key.certificate.is_development();
        let Some(key) = self.chosen(storage)?.filter(is_real) else { return Ok(()) };
        let file =
            self.named.map(Path::to_owned).filter(|name| name.exists()).unwrap_or_else(|| self.store().path_of(&key));
        let is_seen = |path: &Path| path_from(self.workspace, path).is_some();
        if is_seen(&file) && (key.is_unprotected() || self.access.passphrase_file.as_deref().is_some_and(is_seen)) {
            self.progress.warn(&format!(
            "the nodes see the workspace, so a recipe could sign with {}\nkeep the key or its passphrase off the shared file system, and name it with `--key` or `--passphrase-file`",
            file.display()
        ));
        }
        Ok(())
    }

    /// Clients come to trust what is in a bucket, and a development key is soon lost.
    pub fn refuse_development(&self, is_development: bool, storage: &dyn Storage) -> Result<()> {
        match is_development && storage.local_path("").is_none() && !self.allow_development {
        true => Err(Error::input(format!("{} would be signed with a development key", storage.location())).help(
            "sign with a key from `rockpkg key generate` or `key import` (`key rotate` moves a repository to one), or pass `--allow-dev-key`",
        )),
        false => Ok(()),
    }
    }

    pub fn unlocked(&self, key: Key, distros: &[String]) -> Result<Signer> {
        let old_rpm = self.old_rpm(distros.iter().map(String::as_str))?;
        key.certificate.check_fit_to_sign(old_rpm.as_deref(), self.progress)?;
        Signer::new(key, self.access)
    }

    fn development_key(&self) -> Result<Key> {
        self.refuse_if_served(&self.store().folder)?;
        let _lock = self.store().lock()?;
        if let Some(key) = self.store().preferred()? {
            return Ok(key);
        }
        let key = NewKey::DEVELOPMENT.generate()?;
        let path = self.save(&key)?;
        self.progress.note(&format!(
        "there was no key, so a development key was made: {}\nfor a real release, run `rockpkg key generate` or `rockpkg key import` first",
        path.display()
    ));
        Ok(key)
    }
}
