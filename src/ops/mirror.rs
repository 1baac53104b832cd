//! Copies a rockpkg repository, or anyone's apt or rpm-md repository.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::context::GlobalContext;
use super::repo::push::Copied;
use crate::mirror::{Copier, Lineage, Manifest, MirrorState, Transfer, lineage, subset};
use crate::model::{Channel, Error, Result};
use crate::repo::state::{Repository, refuse_occupied};
use crate::repo::{Query, RepoMetadata, Section};
use crate::sign::Keyring;
use crate::store;
use crate::store::{Storage, WritableStorage};

pub struct Mirror {
    pub url: String,
    pub trust: Vec<PathBuf>,
    pub section: Section,
    pub channel: Option<Channel>,
    /// `None` for an exact copy.
    pub subset: Option<Query>,
    pub allow_older: bool,
    pub grace: Duration,
    pub dry_run: bool,
}

pub enum Source<'a> {
    Ours(Box<Repository<'a>>),
    Foreign(RepoMetadata<'a>),
}

impl Mirror {
    pub fn run(&self, context: &GlobalContext<'_>) -> Result<Copied> {
        let (origin, storage) = (store::open_storage(&self.url)?, context.storage()?);
        let mut trust = Keyring::default();
        for file in &self.trust {
            Keyring::read(file)?.certificates().iter().for_each(|key| trust.add(key));
        }
        // Keys that a trusted one has vouched for are trusted too, so a mirror follows a rotation.
        let vouched = MirrorState::load(&*storage)?
            .keys
            .get(&origin.location())
            .map(|keys| Keyring::parse(keys.as_bytes()))
            .transpose()?;
        if let Some(keys) =
            vouched.filter(|keys| trust.certificates().iter().any(|key| keys.find(&key.fingerprint()).is_some()))
        {
            keys.certificates().iter().for_each(|key| trust.add(key));
        }
        let source = match Repository::find(&*origin, Some(&trust))?.filter(|_| self.section.suite.is_none()) {
            Some(repository) => Source::Ours(repository.into()),
            None => Source::Foreign(RepoMetadata {
                nearer: Some(&*storage),
                ..RepoMetadata::find(&*origin, &self.section, Some(&trust))?
            }),
        };
        match &self.subset {
            Some(query) => subset::mirror(context, self, query, &source, &*storage),
            None => self.exactly(context, &source, &*storage),
        }
    }

    fn exactly(
        &self,
        context: &GlobalContext<'_>,
        source: &Source<'_>,
        storage: &dyn WritableStorage,
    ) -> Result<Copied> {
        let _lock = storage.lock(context.progress)?;
        let (mut mirror_state, origin) = (MirrorState::load(storage)?, source.origin());
        let copy = match (Repository::find(storage, None), source) {
            // A mirror's settings are its upstream's.
            (Ok(None), Source::Ours(original)) if mirror_state.keys.contains_key(&origin.location()) => {
                Some(Repository::with_settings(storage, original.settings.clone())?)
            }
            (Err(error), Source::Ours(original)) if error.is_damage && mirror_state.is_of_a_copy() => {
                Some(Repository::with_settings(storage, original.settings.clone())?)
            }
            (Ok(None), Source::Ours(_)) if !mirror_state.is_used() => refuse_occupied(storage).map(|()| None)?,
            (found, _) => found?,
        };
        let occupied = || {
            Error::input(format!("{} holds another repository", storage.location()))
                .help("give each mirror a folder of its own with `--out`")
        };
        let (manifests, original) = match source {
            Source::Foreign(_) if copy.is_some() => return Err(occupied()),
            Source::Foreign(metadata) => {
                self.check_age(
                    origin,
                    metadata.date,
                    mirror_state.mirrored.get(&metadata.folder).map(|mirrored| mirrored.date),
                )?;
                mirror_state.foreign_upstreams.insert(origin.location());
                (vec![Manifest::of_metadata(metadata, &mirror_state)?], None)
            }
            Source::Ours(repository) => {
                let publications = repository.selected_publications(self.channel)?;
                match copy.as_ref().map(|copy| lineage(repository, copy, &publications)).transpose()? {
                    Some(Lineage::Unrelated) => return Err(occupied()),
                    Some(Lineage::Differs) if !self.allow_older => {
                        return Err(older(origin, "than this mirror, or has another history"));
                    }
                    _ => mirror_state.keys.insert(origin.location(), repository.settings.keys.clone()),
                };
                (
                    publications
                        .iter()
                        .map(|publication| Manifest::of_publication(repository, publication, copy.as_ref()))
                        .collect::<Result<_>>()?,
                    Some(&**repository),
                )
            }
        };
        let copier = Copier {
            storage,
            original,
            base_url: context.base_url.as_deref(),
            grace: self.grace,
            dry_run: self.dry_run,
        };
        let (moved, garbage) =
            copier.copy(&manifests, Transfer::new(origin, storage, context.progress), &mut mirror_state)?;
        Ok(Copied { moved, garbage, ..Copied::new(origin.location(), storage.location(), self.dry_run) })
    }

    pub fn check_age(&self, origin: &dyn Storage, offered: Timestamp, had: Option<Timestamp>) -> Result<()> {
        match had.filter(|had| offered < *had && !self.allow_older) {
            Some(had) => Err(older(origin, &format!("({offered:.0}) than the one mirrored before ({had:.0})"))),
            None => Ok(()),
        }
    }
}

fn older(origin: &dyn Storage, how: &str) -> Error {
    Error::job(format!("the index at {} is older {how}", origin.location()))
        .help("a stale server or a replayed index looks like this; if upstream really went back, pass `--allow-older`")
}

impl<'a> Source<'a> {
    pub fn origin(&self) -> &'a dyn Storage {
        match self {
            Self::Ours(repository) => repository.storage,
            Self::Foreign(metadata) => metadata.storage,
        }
    }
}
