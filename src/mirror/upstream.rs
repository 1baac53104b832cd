//! What a mirror copies from, and the keys that it trusts.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::state::MirrorState;
use super::transfer::Transfer;
use crate::model::{Channel, Context, Error, Format, Progress, Result};
use crate::repo::{Query, RepoMetadata, Repository, Section};
use crate::sign::Keyring;
use crate::store::{Storage, WebOptions, WritableStorage};

/// Where a part keeps the indexes of another tool's repository between runs.
const KEPT_INDEXES: &str = ".indexes";

pub struct MirrorOptions {
    pub url: String,
    pub web: WebOptions,
    pub trust: Vec<PathBuf>,
    pub section: Section,
    pub channel: Option<Channel>,
    /// `None` for an exact copy.
    pub subset: Option<Query>,
    pub part: PartOptions,
    pub allow_older: bool,
    pub allow_expired: bool,
    /// Take an index that has no signature. With no `trust`, one that is there is not checked either.
    pub unsigned: bool,
    pub grace: Duration,
    pub dry_run: bool,
}

/// What a partial mirror takes of the names that it selects.
pub struct PartOptions {
    /// How many versions of each to keep.
    pub latest: Option<NonZeroUsize>,
    pub recommends: bool,
}

pub enum Upstream<'a> {
    Rockpkg(Box<Repository<'a>>),
    Foreign(Box<RepoMetadata<'a>>),
}

impl MirrorOptions {
    /// `origin` is the upstream's storage, and `storage` the mirror's.
    pub fn open_upstream<'a>(&self, origin: &'a dyn Storage, storage: &'a dyn Storage) -> Result<Upstream<'a>> {
        let trust = self.trusted_keys()?;
        if self.section.suite.is_none()
            && let Some(repository) = Repository::find(origin, with_rotated(trust.clone(), origin, storage)?.as_ref())?
        {
            return Ok(Upstream::Rockpkg(repository.into()));
        }
        let mut metadata = RepoMetadata::find(origin, &self.section, trust.as_ref().filter(|_| !self.unsigned))?;
        if trust.is_some() && !metadata.is_trusted && metadata.has_signature() {
            metadata = RepoMetadata::find(origin, &self.section, trust.as_ref())?;
        }
        if trust.is_some() && !metadata.is_trusted && metadata.format == Format::Deb {
            return Err(Error::input(format!(
                "{} is not signed, so `--trust` checks nothing",
                origin.name_of(&metadata.folder)
            ))
            .help("pass `--unsigned` alone"));
        }
        metadata.validity.check(self.allow_expired).context(|| origin.name_of(&metadata.folder))?;
        if let Some(folder) = storage.local_path(KEPT_INDEXES).filter(|_| self.subset.is_some() && !self.dry_run) {
            metadata.keep_indexes(&folder)?;
        }
        Ok(Upstream::Foreign(RepoMetadata { local_copy: Some(storage), ..metadata }.into()))
    }

    /// Where no trusted key signed an index of rpms, one must have signed each rpm, as with dnf's `gpgcheck`.
    pub fn transfer<'a>(
        &self,
        source: &Upstream<'a>,
        to: &'a dyn WritableStorage,
        progress: &'a dyn Progress,
    ) -> Result<Transfer<'a>> {
        let mut transfer = Transfer::new(source.origin(), to, progress);
        if matches!(source, Upstream::Foreign(metadata) if metadata.format == Format::Rpm && !metadata.is_trusted) {
            transfer.rpm_signers = self.trusted_keys()?;
        }
        Ok(transfer)
    }

    fn trusted_keys(&self) -> Result<Option<Keyring>> {
        if self.trust.is_empty() && !self.unsigned {
            return Err(Error::input("no key is given to check upstream with")
                .help("name its public key with `--trust`; if it signs nothing, pass `--unsigned`"));
        }
        let mut trust = Keyring::default();
        for file in &self.trust {
            Keyring::read(file)?.certificates().iter().for_each(|key| trust.add(key));
        }
        Ok((!self.trust.is_empty()).then_some(trust))
    }

    /// The armored keys that a later run trusts if it trusts one of them. A list that nobody checked must not gain
    /// that trust, so only its signer is kept.
    pub fn keys_to_remember(&self, repository: &Repository<'_>) -> Result<String> {
        let keys = repository.keys.certificates();
        match repository.keys.find(&repository.settings.signer).or(keys.first()).filter(|_| self.trust.is_empty()) {
            Some(signer) => signer.armored(),
            None => Ok(repository.settings.keys.clone()),
        }
    }

    pub fn check_age(&self, origin: &dyn Storage, offered: Timestamp, had: Option<Timestamp>) -> Result<()> {
        match had.filter(|had| offered < *had && !self.allow_older) {
            Some(had) if offered == Timestamp::default() => {
                Err(older(origin, &format!("than the one mirrored before ({had:.0}), since it has no date")))
            }
            Some(had) => Err(older(origin, &format!("({offered:.0}) than the one mirrored before ({had:.0})"))),
            None => Ok(()),
        }
    }
}

/// Keys that were listed together with a trusted one are trusted too, so a mirror follows a rotation.
fn with_rotated(trust: Option<Keyring>, origin: &dyn Storage, storage: &dyn Storage) -> Result<Option<Keyring>> {
    let Some(mut trust) = trust else { return Ok(None) };
    let remembered = MirrorState::load(storage)?.keys.remove(&origin.location());
    let remembered = remembered.map(|keys| Keyring::parse(keys.as_bytes())).transpose()?.unwrap_or_default();
    if trust.certificates().iter().any(|key| remembered.find(&key.fingerprint()).is_some()) {
        remembered.certificates().iter().for_each(|key| trust.add(key));
    }
    Ok(Some(trust))
}

pub fn older(origin: &dyn Storage, how: &str) -> Error {
    Error::job(format!("the index at {} is older {how}", origin.location()))
        .help("a stale server or a replayed index looks like this; if upstream really went back, pass `--allow-older`")
}

impl<'a> Upstream<'a> {
    pub fn origin(&self) -> &'a dyn Storage {
        match self {
            Self::Rockpkg(repository) => repository.storage,
            Self::Foreign(metadata) => metadata.storage,
        }
    }
}
