//! What a mirror copies from, and the keys that it trusts.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::state::MirrorState;
use crate::model::{Channel, Error, Result};
use crate::repo::{Query, RepoMetadata, Repository, Section};
use crate::sign::Keyring;
use crate::store::{Storage, WebOptions};

pub struct MirrorOptions {
    pub url: String,
    pub web: WebOptions,
    pub trust: Vec<PathBuf>,
    pub section: Section,
    pub channel: Option<Channel>,
    /// `None` for an exact copy.
    pub subset: Option<Query>,
    pub allow_older: bool,
    pub grace: Duration,
    pub dry_run: bool,
}

pub enum Upstream<'a> {
    Rockpkg(Box<Repository<'a>>),
    Foreign(RepoMetadata<'a>),
}

impl MirrorOptions {
    /// `origin` is the upstream's storage, and `storage` the mirror's.
    pub fn open_upstream<'a>(&self, origin: &'a dyn Storage, storage: &'a dyn Storage) -> Result<Upstream<'a>> {
        let mut trust = Keyring::default();
        for file in &self.trust {
            Keyring::read(file)?.certificates().iter().for_each(|key| trust.add(key));
        }
        // Keys that were listed together with a trusted one are trusted too, so a mirror follows a rotation.
        let remembered = MirrorState::load(storage)?
            .keys
            .get(&origin.location())
            .map(|keys| Keyring::parse(keys.as_bytes()))
            .transpose()?;
        if let Some(keys) =
            remembered.filter(|keys| trust.certificates().iter().any(|key| keys.find(&key.fingerprint()).is_some()))
        {
            keys.certificates().iter().for_each(|key| trust.add(key));
        }
        Ok(match Repository::find(origin, Some(&trust))?.filter(|_| self.section.suite.is_none()) {
            Some(repository) => Upstream::Rockpkg(repository.into()),
            None => Upstream::Foreign(RepoMetadata {
                local_copy: Some(storage),
                ..RepoMetadata::find(origin, &self.section, Some(&trust))?
            }),
        })
    }

    pub fn check_age(&self, origin: &dyn Storage, offered: Timestamp, had: Option<Timestamp>) -> Result<()> {
        match had.filter(|had| offered < *had && !self.allow_older) {
            Some(had) => Err(older(origin, &format!("({offered:.0}) than the one mirrored before ({had:.0})"))),
            None => Ok(()),
        }
    }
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
