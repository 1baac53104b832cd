//! Copies a rockpkg repository, or anyone's apt or rpm-md repository.

mod subset;

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::repo::push::Copied;
use super::{Query, Setup};
use crate::model::{Channel, Error, Result};
use crate::repo::catalog::{Catalog, Section};
use crate::repo::copy::{Copier, Edition, Ledger, Lineage, Transfer, lineage};
use crate::repo::{Repository, refuse_occupied};
use crate::sign::Keyring;
use crate::store::{self, Readable, Site};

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

enum Source<'a> {
    Ours(Box<Repository<'a>>),
    Foreign(Catalog<'a>),
}

impl Mirror {
    pub fn run(&self, setup: &Setup<'_>) -> Result<Copied> {
        let (place, site) = (store::open_readable(&self.url)?, setup.site()?);
        let mut trust = Keyring::default();
        for file in &self.trust {
            Keyring::read(file)?.certificates().iter().for_each(|key| trust.add(key));
        }
        // Keys that a trusted one has vouched for are trusted too, so a mirror follows a rotation.
        let vouched = Ledger::load(&*site)?
            .keys
            .get(&place.location())
            .map(|keys| Keyring::parse(keys.as_bytes()))
            .transpose()?;
        if let Some(keys) =
            vouched.filter(|keys| trust.certificates().iter().any(|key| keys.find(&key.fingerprint()).is_some()))
        {
            keys.certificates().iter().for_each(|key| trust.add(key));
        }
        let source = match Repository::find(&*place, Some(&trust))?.filter(|_| self.section.suite.is_none()) {
            Some(repository) => Source::Ours(repository.into()),
            None => Source::Foreign(Catalog {
                nearer: Some(&*site),
                ..Catalog::find(&*place, &self.section, Some(&trust))?
            }),
        };
        match &self.subset {
            Some(query) => subset::mirror(setup, self, query, &source, &*site),
            None => self.exactly(setup, &source, &*site),
        }
    }

    fn exactly(&self, setup: &Setup<'_>, source: &Source<'_>, site: &dyn Site) -> Result<Copied> {
        let _lock = site.lock(setup.progress)?;
        let (mut ledger, place) = (Ledger::load(site)?, source.place());
        let copy = match (Repository::find(site, None), source) {
            // A mirror's settings are its upstream's.
            (Ok(None), Source::Ours(original)) if ledger.keys.contains_key(&place.location()) => {
                Some(Repository::with_settings(site, original.settings.clone())?)
            }
            (Err(error), Source::Ours(original)) if error.is_damage && ledger.is_of_a_copy() => {
                Some(Repository::with_settings(site, original.settings.clone())?)
            }
            (Ok(None), Source::Ours(_)) if !ledger.is_used() => refuse_occupied(site).map(|()| None)?,
            (found, _) => found?,
        };
        let occupied = || {
            Error::input(format!("{} holds another repository", site.location()))
                .help("give each mirror a folder of its own with `--out`")
        };
        let (editions, original) = match source {
            Source::Foreign(_) if copy.is_some() => return Err(occupied()),
            Source::Foreign(catalog) => {
                self.check_age(
                    place,
                    catalog.date,
                    ledger.mirrored.get(&catalog.folder).map(|mirrored| mirrored.date),
                )?;
                ledger.foreign_upstreams.insert(place.location());
                (vec![Edition::of_catalog(catalog, &ledger)?], None)
            }
            Source::Ours(repository) => {
                let areas = repository.selected_areas(self.channel)?;
                match copy.as_ref().map(|copy| lineage(repository, copy, &areas)).transpose()? {
                    Some(Lineage::Unrelated) => return Err(occupied()),
                    Some(Lineage::Differs) if !self.allow_older => {
                        return Err(older(place, "than this mirror, or has another history"));
                    }
                    _ => ledger.keys.insert(place.location(), repository.settings.keys.clone()),
                };
                (
                    areas
                        .iter()
                        .map(|area| Edition::of_area(repository, area, copy.as_ref()))
                        .collect::<Result<_>>()?,
                    Some(&**repository),
                )
            }
        };
        let copier =
            Copier { site, original, base_url: setup.base_url.as_deref(), grace: self.grace, dry_run: self.dry_run };
        let (moved, garbage) = copier.copy(&editions, Transfer::new(place, site, setup.progress), &mut ledger)?;
        Ok(Copied { moved, garbage, ..Copied::new(place.location(), site.location(), self.dry_run) })
    }

    fn check_age(&self, place: &dyn Readable, offered: Timestamp, had: Option<Timestamp>) -> Result<()> {
        match had.filter(|had| offered < *had && !self.allow_older) {
            Some(had) => Err(older(place, &format!("({offered:.0}) than the one mirrored before ({had:.0})"))),
            None => Ok(()),
        }
    }
}

fn older(place: &dyn Readable, how: &str) -> Error {
    Error::job(format!("the index at {} is older {how}", place.location()))
        .help("a stale server or a replayed index looks like this; if upstream really went back, pass `--allow-older`")
}

impl<'a> Source<'a> {
    fn place(&self) -> &'a dyn Readable {
        match self {
            Self::Ours(repository) => repository.place,
            Self::Foreign(catalog) => catalog.place,
        }
    }
}
