//! Reads a repository's state from anywhere, checking every signature and digest on the way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::additional::AdditionalEntry;
use super::ownership::{PUBLICATION_LIST, REPAIR, listed_publications, refuse_lost_settings};
use super::paths::{PathEntry, PathLog};
use super::publication::Publication;
use super::record::PackageRecord;
use super::settings::{Marker, RepoSettings, SETTINGS_PATH, SITE_PATH, SiteSettings};
use super::snapshot::{Head, Snapshot, StoredSubrepo, parse_versioned};
use super::subrepo::{Retired, Subrepo};
use super::validate;
use crate::archive::decompress;
use crate::model::{Channel, Context, Digest, Error, Result, limits, path, wording};
use crate::sign::{Certificate, Keyring};
use crate::store::Storage;
use crate::sys::read_limited;

fn parse_settings(signed: &[u8]) -> Result<RepoSettings> {
    parse_versioned(Keyring::unverified_text(signed).map_err(|error| error.into_damage().help(REPAIR))?.as_bytes())
}

/// Each publication's current snapshot, with its digest.
pub type Heads = BTreeMap<Publication, (Digest, Snapshot)>;

pub type Runs<T> = Mutex<HashMap<Digest, Arc<Vec<Arc<T>>>>>;

pub struct Repository<'a> {
    pub storage: &'a dyn Storage,
    pub settings: RepoSettings,
    pub keys: Keyring,
    /// The settings as they were read, with their signatures.
    pub signed_settings: Vec<u8>,
    /// Distros with equal packages share their objects, which are parsed once.
    pub records: Runs<PackageRecord>,
    pub retired: Runs<Retired>,
    pub paths: Runs<PathEntry>,
    pub additional: Runs<AdditionalEntry>,
    /// The digests of the stored subrepos whose words and paths were checked.
    checked: Mutex<BTreeSet<Digest>>,
    listed: OnceLock<BTreeSet<Publication>>,
}

impl<'a> Repository<'a> {
    /// Opens a repository that must be there.
    pub fn open(storage: &'a dyn Storage, trust: Option<&Keyring>) -> Result<Self> {
        Self::find(storage, trust)?.ok_or_else(|| Self::absent(storage))
    }

    /// The error for a storage that has no settings.
    pub fn absent(storage: &dyn Storage) -> Error {
        refuse_lost_settings(storage).err().filter(|error| error.is_damage).unwrap_or_else(|| {
            Error::input(format!("there is no rockpkg repository at {}", storage.location()))
                .help("name one with `--out`, or make one with `rockpkg build`")
        })
    }

    /// With `trust`, one of those keys must have signed the settings. Without it, the keys that they list are trusted.
    pub fn find(storage: &'a dyn Storage, trust: Option<&Keyring>) -> Result<Option<Self>> {
        storage
            .read(SETTINGS_PATH, &limits::RELEASE_FILE)?
            .map(|signed| Self::from_signed(storage, &signed, trust))
            .transpose()
    }

    fn from_signed(storage: &'a dyn Storage, signed: &[u8], trust: Option<&Keyring>) -> Result<Self> {
        let read = || {
            let repository = Self::with_settings(storage, parse_settings(signed)?).map_err(Error::into_damage)?;
            repository.keys.verify_old_cleartext(signed).map_err(|error| error.into_damage().help(REPAIR))?;
            trust.unwrap_or(&repository.keys).verify_cleartext(signed)?;
            let settings = &repository.settings;
            settings
                .snapshots
                .iter()
                .chain(&settings.deleted_snapshots)
                .chain([&settings.name])
                .try_for_each(|name| Publication::checked_name(name).map(drop))?;
            Ok::<_, Error>(Self { signed_settings: signed.into(), ..repository })
        };
        read().context(|| storage.name_of(SETTINGS_PATH))
    }

    /// Opens the repository for a key's holder, whose certificate may be newer than the stored one. That key must
    /// have signed the settings, or we would sign what someone else wrote.
    pub fn find_renewed(storage: &'a dyn Storage, own: &Certificate) -> Result<Option<Self>> {
        let Some(signed) = storage.read(SETTINGS_PATH, &limits::RELEASE_FILE)? else { return Ok(None) };
        let claimed = Self::claimed_settings(storage)?.filter(|settings| {
            ![Some(&settings.signer), settings.next_signer.as_ref()].contains(&Some(&own.fingerprint()))
        });
        if let Some(settings) = claimed {
            return Err(Self::signed_by_another(storage, &settings.signer));
        }
        let mut repository = Self::from_signed(storage, &signed, Some(&Keyring::of(own)))?;
        repository.keys.add(own);
        Ok(Some(repository))
    }

    /// The settings, unchecked: good only for choosing the key to check them with.
    pub fn claimed_settings(storage: &dyn Storage) -> Result<Option<RepoSettings>> {
        match storage.read(SETTINGS_PATH, &limits::RELEASE_FILE)? {
            Some(signed) => parse_settings(&signed).map(Some).context(|| storage.name_of(SETTINGS_PATH)),
            None => refuse_lost_settings(storage).map(|()| None),
        }
    }

    pub fn signed_by_another(storage: &dyn Storage, fingerprint: &str) -> Error {
        Error::input(format!("{} is signed by another key, {fingerprint}, and its clients trust only that", storage.location())).help(
            "pass that key with `--key`, publish elsewhere with `--out`, or move to a new key with `rockpkg key rotate`",
        )
    }

    pub fn with_settings(storage: &'a dyn Storage, settings: RepoSettings) -> Result<Self> {
        Ok(Self {
            storage,
            keys: Keyring::parse(settings.keys.as_bytes())?,
            settings,
            signed_settings: Vec::new(),
            records: Mutex::default(),
            retired: Mutex::default(),
            paths: Mutex::default(),
            additional: Mutex::default(),
            checked: Mutex::default(),
            listed: OnceLock::new(),
        })
    }

    pub fn site_settings(storage: &dyn Storage) -> Result<SiteSettings> {
        let json = storage.read(SITE_PATH, &limits::RELEASE_FILE)?;
        json.map_or(Ok(SiteSettings::default()), |json| {
            let parse = || -> Result<SiteSettings> {
                let site: SiteSettings = serde_json::from_slice(&json)?;
                site.base_url.as_deref().map_or(Ok(()), validate::check_stored_url)?;
                Ok(site)
            };
            let damaged = |error: Error| error.into_damage().help("name the address again with `--base-url`");
            parse().map_err(damaged).context(|| storage.name_of(SITE_PATH))
        })
    }

    /// Every publication that may have a state.
    pub fn publications(&self) -> impl Iterator<Item = Publication> {
        Channel::ALL
            .map(Publication::Channel)
            .into_iter()
            .chain(self.settings.snapshots.iter().cloned().map(Publication::Named))
    }

    /// Every publication that has a state, with its current snapshot.
    pub fn heads(&self) -> Result<Heads> {
        self.heads_of(self.publications())
    }

    /// A marker that cannot be parsed counts as absent, and is written again.
    pub fn marker(&self, publication: &Publication) -> Result<Option<Marker>> {
        Ok(self
            .storage
            .read(&publication.marker_path(), &limits::RELEASE_FILE)?
            .and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// Whether clients are served the publication's current snapshot.
    pub fn is_published(&self, publication: &Publication) -> Result<bool> {
        Ok(self
            .marker(publication)?
            .zip(self.head(publication)?)
            .is_some_and(|(marker, (digest, _))| marker.snapshot == digest))
    }

    pub fn channel_heads(&self) -> Result<Heads> {
        self.heads_of(Channel::ALL.map(Publication::Channel).into_iter())
    }

    fn heads_of(&self, publications: impl Iterator<Item = Publication>) -> Result<Heads> {
        publications
            .filter_map(|publication| self.head(&publication).map(|head| Some((publication, head?))).transpose())
            .collect()
    }

    /// Leaves out each publication whose head is damaged, and returns why.
    pub fn readable_heads(
        &self,
        publications: impl Iterator<Item = Publication>,
    ) -> Result<(Heads, Vec<(Publication, Error)>)> {
        let (mut heads, mut damage) = (Heads::new(), Vec::new());
        for publication in publications {
            match self.head(&publication) {
                Ok(head) => heads.extend(head.map(|head| (publication, head))),
                Err(error) if error.is_damage => damage.push((publication, error)),
                Err(error) => return Err(error),
            }
        }
        Ok((heads, damage))
    }

    pub fn readable_channels(&self) -> Result<Heads> {
        Ok(self.readable_heads(Channel::ALL.map(Publication::Channel).into_iter())?.0)
    }

    pub fn head(&self, publication: &Publication) -> Result<Option<(Digest, Snapshot)>> {
        self.head_digest(publication)?.map(|digest| Ok((digest, self.snapshot(publication, digest)?))).transpose()
    }

    pub fn head_digest(&self, publication: &Publication) -> Result<Option<Digest>> {
        match self.storage.read(&publication.head_path(), &limits::RELEASE_FILE)? {
            Some(signed) => self.digest_in_head(publication, &signed).map(Some),
            // Taking a lost head for an empty channel would drop all its packages at the next publish.
            None if self.marker(publication)?.is_some() => {
                Err(Error::damage(format!("{} is missing", self.storage.name_of(&publication.head_path()))).help(REPAIR))
            }
            None if self.listed()?.contains(publication) => Err(Error::damage(format!(
                "{} is missing, though `{publication}` was published here; if you deleted it on purpose, take its line out of {}",
                self.storage.name_of(&publication.head_path()),
                self.storage.name_of(PUBLICATION_LIST)
            ))
            .help(REPAIR)),
            None => Ok(None),
        }
    }

    pub fn listed(&self) -> Result<&BTreeSet<Publication>> {
        match self.listed.get() {
            Some(publications) => Ok(publications),
            None => listed_publications(self.storage).map(|publications| self.listed.get_or_init(|| publications)),
        }
    }

    fn digest_in_head(&self, publication: &Publication, signed: &[u8]) -> Result<Digest> {
        // A rotation must be able to finish after the old key has expired.
        let json = self.keys.verify_old_cleartext(signed).map_err(|error| error.into_damage().help(REPAIR));
        let digest = json.and_then(|json| match parse_versioned::<Head>(json.as_bytes())? {
            head if head.publication == publication.to_string() => Ok(head.snapshot),
            head => Err(Error::damage(format!("it is the head of `{}`", head.publication)).help(REPAIR)),
        });
        digest.context(|| self.storage.name_of(&publication.head_path()))
    }

    pub fn head_from_signed(&self, publication: &Publication, signed: &[u8]) -> Result<(Digest, Snapshot)> {
        let digest = self.digest_in_head(publication, signed)?;
        Ok((digest, self.snapshot(publication, digest)?))
    }

    /// The current snapshot of a publication that the user named.
    pub fn required_head(&self, publication: &Publication) -> Result<(Digest, Snapshot)> {
        self.head(publication)?.ok_or_else(|| {
            let known = self.heads().unwrap_or_default().into_keys();
            Error::input(format!("nothing was published to `{publication}` in {}", self.storage.location()))
                .help(format!("it has: {}", wording::some_of(known, 12)))
        })
    }

    pub fn snapshot(&self, publication: &Publication, digest: Digest) -> Result<Snapshot> {
        let snapshot: Snapshot = self.object(publication, digest, parse_versioned)?;
        validate::check_snapshot(&snapshot).context(|| self.storage.name_of(&publication.object_path(digest)))?;
        match snapshot.subrepos.keys().find(|name| Publication::checked_name(name).is_err()) {
            Some(name) => Err(Error::job(format!(
                "{} names the folder `{}`, which is outside it",
                self.storage.name_of(&publication.object_path(digest)),
                name.escape_debug()
            ))),
            None => Ok(snapshot),
        }
    }

    /// One channel, which must have a state, or every publication that has one.
    pub fn selected_publications(&self, channel: Option<Channel>) -> Result<Vec<Publication>> {
        match channel.map(Publication::Channel) {
            Some(publication) => self.required_head(&publication).map(|_| vec![publication]),
            None => Ok(self.heads()?.into_keys().collect()),
        }
    }

    pub(super) fn object<T>(
        &self,
        publication: &Publication,
        digest: Digest,
        parse: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let path = publication.object_path(digest);
        let with_help = |error: Error| if error.is_damage { error.help(REPAIR) } else { error };
        let stored = self.storage.read_required(&path, &limits::INDEX).map_err(with_help)?;
        let read = || match Digest::of(&stored) == digest {
            true => parse(&read_limited(decompress(&stored[..], &limits::INDEX)?, &limits::INDEX)?),
            false => Err(Error::damage("it is damaged: its content does not match its name").help(REPAIR)),
        };
        read().context(|| self.storage.name_of(&path))
    }

    pub(super) fn run<T: DeserializeOwned>(
        &self,
        publication: &Publication,
        digest: Digest,
        known: &Runs<T>,
    ) -> Result<Arc<Vec<Arc<T>>>> {
        let known = || known.lock().expect("no holder panics");
        if let Some(run) = known().get(&digest) {
            return Ok(run.clone());
        }
        let run = self.object(publication, digest, |json| Ok(serde_json::from_slice(json)?))?;
        Ok(known().entry(digest).or_insert(Arc::new(run)).clone())
    }

    pub fn subrepo(&self, publication: &Publication, stored: &StoredSubrepo) -> Result<Subrepo> {
        fn joined<T: Send + Sync>(
            digests: &[Digest],
            load: impl Fn(Digest) -> Result<Arc<Vec<Arc<T>>>> + Sync,
        ) -> Result<Vec<Arc<T>>> {
            let runs = digests.par_iter().map(|&digest| load(digest)).collect::<Result<Vec<_>>>()?;
            Ok(runs.iter().flat_map(|run| run.iter().cloned()).collect())
        }
        let records = joined(&stored.records, |digest| self.run(publication, digest, &self.records))?;
        let retired = joined(&stored.retired, |digest| self.run(publication, digest, &self.retired))?;
        let mut subrepo = Subrepo::new(stored.kind, records, stored.unindexed.clone(), retired);
        subrepo.path_log = stored.path_log.clone();
        let additional = joined(&stored.additional, |digest| self.run(publication, digest, &self.additional))?;
        subrepo.additional.entries.extend(additional);
        let (checked, key) = (|| self.checked.lock().expect("no holder panics"), Digest::of_value(stored));
        if checked().contains(&key) {
            return Ok(subrepo);
        }
        let stray = subrepo.files().into_iter().map(|file| file.path).find(|path| !path::stays_inside(path));
        if let Some(path) = stray {
            return Err(Error::job(format!(
                "the state of `{publication}` lists `{}`, which is outside the repository",
                path.escape_debug()
            )));
        }
        validate::check_subrepo(&subrepo).context(|| format!("the state of `{publication}`"))?;
        checked().insert(key);
        Ok(subrepo)
    }

    pub fn path_log(&self, publication: &Publication, subrepo: &Subrepo) -> Result<PathLog> {
        let runs = subrepo.path_log.par_iter().map(|&digest| Ok((digest, self.run(publication, digest, &self.paths)?)));
        let log = PathLog { runs: runs.collect::<Result<_>>()?, unsaved: Vec::new() };
        validate::check_path_log(&log).context(|| format!("the state of `{publication}`")).map(|()| log)
    }

    pub fn subrepos(&self, publication: &Publication, snapshot: &Snapshot) -> Result<BTreeMap<String, Subrepo>> {
        snapshot.subrepos.iter().map(|(name, stored)| Ok((name.clone(), self.subrepo(publication, stored)?))).collect()
    }
}
