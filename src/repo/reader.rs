//! Reads a repository's state from anywhere, checking every signature and digest on the way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::ownership::{REPAIR, refuse_lost_settings};
use super::settings::{SETTINGS_PATH, SITE_PATH, Settings, SiteSettings};
use super::shelf::Retired;
use super::snapshot::{Head, Marker, StoredShelf, parse_versioned};
use super::{Area, Record, Shelf, Snapshot, area_list, words};
use crate::archive::decompress;
use crate::model::{Channel, Context, Digest, Error, Result, limits, wording};
use crate::sign::{Certificate, Keyring};
use crate::store::{Readable, read_limited};

fn parse_settings(signed: &[u8]) -> Result<Settings> {
    parse_versioned(Keyring::unverified_text(signed).map_err(|error| error.into_damage().help(REPAIR))?.as_bytes())
}

/// Each area's current snapshot, with its digest.
pub type Heads = BTreeMap<Area, (Digest, Snapshot)>;

pub(super) type Runs<T> = Mutex<HashMap<Digest, Arc<Vec<Arc<T>>>>>;

pub struct Repository<'a> {
    pub place: &'a dyn Readable,
    pub settings: Settings,
    pub keys: Keyring,
    /// The settings as they were read, with their signatures.
    pub(super) signed_settings: Vec<u8>,
    /// Distros with equal packages share their objects, which are parsed once.
    pub(super) records: Runs<Record>,
    pub(super) retired: Runs<Retired>,
    once_served: OnceLock<BTreeSet<Area>>,
}

impl<'a> Repository<'a> {
    /// Opens a repository that must be there.
    pub fn open(place: &'a dyn Readable, trust: Option<&Keyring>) -> Result<Self> {
        Self::find(place, trust)?.ok_or_else(|| Self::absent(place))
    }

    /// The error for a place that has no settings.
    pub fn absent(place: &dyn Readable) -> Error {
        refuse_lost_settings(place).err().filter(|error| error.is_damage).unwrap_or_else(|| {
            Error::input(format!("there is no rockpkg repository at {}", place.location()))
                .help("name one with `--out`, or make one with `rockpkg build`")
        })
    }

    /// With `trust`, one of those keys must have signed the settings. Without, they vouch for themselves.
    pub fn find(place: &'a dyn Readable, trust: Option<&Keyring>) -> Result<Option<Self>> {
        place
            .read(SETTINGS_PATH, &limits::ENTRY_POINT)?
            .map(|signed| Self::from_signed(place, &signed, trust))
            .transpose()
    }

    pub(super) fn from_signed(place: &'a dyn Readable, signed: &[u8], trust: Option<&Keyring>) -> Result<Self> {
        let read = || {
            let repository = Self::with_settings(place, parse_settings(signed)?).map_err(Error::into_damage)?;
            repository.keys.verify_old_cleartext(signed).map_err(|error| error.into_damage().help(REPAIR))?;
            trust.unwrap_or(&repository.keys).verify_cleartext(signed)?;
            let settings = &repository.settings;
            settings
                .snapshots
                .iter()
                .chain(&settings.deleted_snapshots)
                .chain([&settings.name])
                .try_for_each(|name| Area::checked_name(name).map(drop))?;
            Ok::<_, Error>(Self { signed_settings: signed.into(), ..repository })
        };
        read().context(|| place.name_of(SETTINGS_PATH))
    }

    /// For the holder of a key, whose copy of it may be newer than the repository's. That key must
    /// have signed the settings, or we would put our signature to what a stranger wrote.
    pub(super) fn find_renewed(place: &'a dyn Readable, own: &Certificate) -> Result<Option<Self>> {
        let Some(signed) = place.read(SETTINGS_PATH, &limits::ENTRY_POINT)? else { return Ok(None) };
        let claimed = Self::claimed_settings(place)?.filter(|settings| {
            ![Some(&settings.signer), settings.next_signer.as_ref()].contains(&Some(&own.fingerprint()))
        });
        if let Some(settings) = claimed {
            return Err(Self::signed_by_another(place, &settings.signer));
        }
        let mut repository = Self::from_signed(place, &signed, Some(&Keyring::of(own)))?;
        repository.keys.add(own);
        Ok(Some(repository))
    }

    /// The settings, unchecked: good only for choosing the key to check them with.
    pub fn claimed_settings(place: &dyn Readable) -> Result<Option<Settings>> {
        match place.read(SETTINGS_PATH, &limits::ENTRY_POINT)? {
            Some(signed) => parse_settings(&signed).map(Some).context(|| place.name_of(SETTINGS_PATH)),
            None => refuse_lost_settings(place).map(|()| None),
        }
    }

    pub fn signed_by_another(place: &dyn Readable, fingerprint: &str) -> Error {
        Error::input(format!("{} is signed by another key, {fingerprint}, and its clients trust only that", place.location())).help(
            "pass that key with `--key`, publish elsewhere with `--out`, or move to a new key with `rockpkg key rotate`",
        )
    }

    pub fn with_settings(place: &'a dyn Readable, settings: Settings) -> Result<Self> {
        Ok(Self {
            place,
            keys: Keyring::parse(settings.keys.as_bytes())?,
            settings,
            signed_settings: Vec::new(),
            records: Mutex::default(),
            retired: Mutex::default(),
            once_served: OnceLock::new(),
        })
    }

    pub fn site_settings(place: &dyn Readable) -> Result<SiteSettings> {
        let json = place.read(SITE_PATH, &limits::ENTRY_POINT)?;
        json.map_or(Ok(SiteSettings::default()), |json| {
            let parse = || -> Result<SiteSettings> {
                let site: SiteSettings = serde_json::from_slice(&json)?;
                site.base_url.as_deref().map_or(Ok(()), words::check_stored_url)?;
                Ok(site)
            };
            let damaged = |error: Error| error.into_damage().help("name the address again with `--base-url`");
            parse().map_err(damaged).context(|| place.name_of(SITE_PATH))
        })
    }

    /// Every area that may have a state.
    pub fn areas(&self) -> impl Iterator<Item = Area> {
        Channel::ALL.map(Area::Channel).into_iter().chain(self.settings.snapshots.iter().cloned().map(Area::Named))
    }

    /// Every area that has a state, with its current snapshot.
    pub fn heads(&self) -> Result<BTreeMap<Area, (Digest, Snapshot)>> {
        self.heads_of(self.areas())
    }

    /// One that cannot be read says nothing, and is written again.
    pub(super) fn marker(&self, area: &Area) -> Result<Option<Marker>> {
        Ok(self
            .place
            .read(&area.marker_path(), &limits::ENTRY_POINT)?
            .and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// Whether clients are served the area's current snapshot.
    pub fn is_published(&self, area: &Area) -> Result<bool> {
        Ok(self.marker(area)?.zip(self.head(area)?).is_some_and(|(marker, (digest, _))| marker.snapshot == digest))
    }

    pub fn channel_heads(&self) -> Result<BTreeMap<Area, (Digest, Snapshot)>> {
        self.heads_of(Channel::ALL.map(Area::Channel).into_iter())
    }

    fn heads_of(&self, areas: impl Iterator<Item = Area>) -> Result<BTreeMap<Area, (Digest, Snapshot)>> {
        areas.filter_map(|area| self.head(&area).map(|head| Some((area, head?))).transpose()).collect()
    }

    /// Leaves out each area whose head is damaged, and returns why.
    pub fn sound_heads(&self, areas: impl Iterator<Item = Area>) -> Result<(Heads, Vec<(Area, Error)>)> {
        let (mut heads, mut damage) = (Heads::new(), Vec::new());
        for area in areas {
            match self.head(&area) {
                Ok(head) => heads.extend(head.map(|head| (area, head))),
                Err(error) if error.is_damage => damage.push((area, error)),
                Err(error) => return Err(error),
            }
        }
        Ok((heads, damage))
    }

    pub fn sound_channels(&self) -> Result<Heads> {
        Ok(self.sound_heads(Channel::ALL.map(Area::Channel).into_iter())?.0)
    }

    pub fn head(&self, area: &Area) -> Result<Option<(Digest, Snapshot)>> {
        self.head_digest(area)?.map(|digest| Ok((digest, self.snapshot(area, digest)?))).transpose()
    }

    pub(super) fn head_digest(&self, area: &Area) -> Result<Option<Digest>> {
        match self.place.read(&area.head_path(), &limits::ENTRY_POINT)? {
            Some(signed) => self.digest_in_head(area, &signed).map(Some),
            // Taking a lost head for an empty channel would drop all its packages at the next publish.
            None if self.marker(area)?.is_some() => {
                Err(Error::damage(format!("{} is missing", self.place.name_of(&area.head_path()))).help(REPAIR))
            }
            None if self.once_served()?.contains(area) => Err(Error::damage(format!(
                "{} is missing, though `{area}` was published here; if you deleted it on purpose, take its line out of {}",
                self.place.name_of(&area.head_path()),
                self.place.name_of(area_list::PATH)
            ))
            .help(REPAIR)),
            None => Ok(None),
        }
    }

    pub(super) fn once_served(&self) -> Result<&BTreeSet<Area>> {
        match self.once_served.get() {
            Some(areas) => Ok(areas),
            None => area_list::load(self.place).map(|areas| self.once_served.get_or_init(|| areas)),
        }
    }

    fn digest_in_head(&self, area: &Area, signed: &[u8]) -> Result<Digest> {
        // A rotation must be able to finish after the old key has expired.
        let json = self.keys.verify_old_cleartext(signed).map_err(|error| error.into_damage().help(REPAIR));
        let digest = json.and_then(|json| match parse_versioned::<Head>(json.as_bytes())? {
            head if head.area == area.to_string() => Ok(head.snapshot),
            head => Err(Error::damage(format!("it is the head of `{}`", head.area)).help(REPAIR)),
        });
        digest.context(|| self.place.name_of(&area.head_path()))
    }

    pub(super) fn head_from_signed(&self, area: &Area, signed: &[u8]) -> Result<(Digest, Snapshot)> {
        let digest = self.digest_in_head(area, signed)?;
        Ok((digest, self.snapshot(area, digest)?))
    }

    /// The current snapshot of an area that the user named.
    pub fn required_head(&self, area: &Area) -> Result<(Digest, Snapshot)> {
        self.head(area)?.ok_or_else(|| {
            let known = self.heads().unwrap_or_default().into_keys();
            Error::input(format!("nothing was published to `{area}` in {}", self.place.location()))
                .help(format!("it has: {}", wording::some_of(known, 12)))
        })
    }

    pub fn snapshot(&self, area: &Area, digest: Digest) -> Result<Snapshot> {
        let snapshot: Snapshot = self.object(area, digest, parse_versioned)?;
        words::check_snapshot(&snapshot).context(|| self.place.name_of(&area.object_path(digest)))?;
        match snapshot.shelves.keys().find(|name| Area::checked_name(name).is_err()) {
            Some(name) => Err(Error::job(format!(
                "{} names the folder `{}`, which is outside it",
                self.place.name_of(&area.object_path(digest)),
                name.escape_debug()
            ))),
            None => Ok(snapshot),
        }
    }

    /// A snapshot and those before it, each with its digest.
    pub(super) fn ancestry<'s>(
        &'s self,
        area: &'s Area,
        digest: Digest,
        snapshot: Snapshot,
    ) -> impl Iterator<Item = Result<(Digest, Snapshot)>> + 's {
        let (mut first, mut parent) = (Some((digest, snapshot)), None);
        std::iter::from_fn(move || {
            let step = first
                .take()
                .map(Ok)
                .or_else(|| parent.take().map(|digest| Ok((digest, self.snapshot(area, digest)?))))?;
            parent = step.as_ref().ok().and_then(|(_, snapshot)| snapshot.parent);
            Some(step)
        })
    }

    /// An area's snapshots from the newest back.
    pub fn history<'s>(&'s self, area: &'s Area) -> Result<impl Iterator<Item = Result<Snapshot>> + 's> {
        let (digest, snapshot) = self.required_head(area)?;
        Ok(self.ancestry(area, digest, snapshot).map(|step| Ok(step?.1)))
    }

    /// One channel, which must have a state, or every area that has one.
    pub fn selected_areas(&self, channel: Option<Channel>) -> Result<Vec<Area>> {
        match channel.map(Area::Channel) {
            Some(area) => self.required_head(&area).map(|_| vec![area]),
            None => Ok(self.heads()?.into_keys().collect()),
        }
    }

    fn object<T>(&self, area: &Area, digest: Digest, parse: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
        let path = area.object_path(digest);
        let with_help = |error: Error| if error.is_damage { error.help(REPAIR) } else { error };
        let stored = self.place.read_required(&path, &limits::INDEX).map_err(with_help)?;
        let read = || match Digest::of(&stored) == digest {
            true => parse(&read_limited(decompress(&stored[..], &limits::INDEX)?, &limits::INDEX)?),
            false => Err(Error::damage("it is damaged: its content does not match its name").help(REPAIR)),
        };
        read().context(|| self.place.name_of(&path))
    }

    fn run<T: DeserializeOwned>(&self, area: &Area, digest: Digest, known: &Runs<T>) -> Result<Arc<Vec<Arc<T>>>> {
        let known = || known.lock().expect("no holder panics");
        if let Some(run) = known().get(&digest) {
            return Ok(run.clone());
        }
        let run = self.object(area, digest, |json| Ok(serde_json::from_slice(json)?))?;
        Ok(known().entry(digest).or_insert(Arc::new(run)).clone())
    }

    pub fn shelf(&self, area: &Area, stored: &StoredShelf) -> Result<Shelf> {
        fn joined<T: Send + Sync>(
            digests: &[Digest],
            load: impl Fn(Digest) -> Result<Arc<Vec<Arc<T>>>> + Sync,
        ) -> Result<Vec<Arc<T>>> {
            let runs = digests.par_iter().map(|&digest| load(digest)).collect::<Result<Vec<_>>>()?;
            Ok(runs.iter().flat_map(|run| run.iter().cloned()).collect())
        }
        let records = joined(&stored.records, |digest| self.run(area, digest, &self.records))?;
        let retired = joined(&stored.retired, |digest| self.run(area, digest, &self.retired))?;
        let shelf = Shelf::new(stored.kind, records, stored.held.clone(), retired);
        let stray =
            shelf.files().into_iter().map(|(path, _)| path).find(|path| !crate::model::path::stays_inside(path));
        let checked = words::check_shelf(&shelf).context(|| format!("the state of `{area}`"));
        stray.map_or(checked.map(|()| shelf), |path| {
            Err(Error::job(format!(
                "the state of `{area}` lists `{}`, which is outside the repository",
                path.escape_debug()
            )))
        })
    }

    pub fn shelves(&self, area: &Area, snapshot: &Snapshot) -> Result<BTreeMap<String, Shelf>> {
        snapshot.shelves.iter().map(|(name, stored)| Ok((name.clone(), self.shelf(area, stored)?))).collect()
    }
}
