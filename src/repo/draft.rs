//! The next state of a channel, while it is being put together under the lock.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::ownership::refuse_lost_channel;
use super::{Area, Record, Repository, Shelf, ShelfKind, Snapshot};
use crate::model::{Channel, Digest, Error, Format, Result, Version, unless_damaged};
use crate::store::{Site, Upload};

pub struct Draft<'r> {
    site: &'r dyn Site,
    pub(super) repository: &'r Repository<'r>,
    pub area: Area,
    pub channel: Channel,
    pub before: Option<(Digest, Snapshot)>,
    /// The shelves that were opened. All others stay as they are.
    pub shelves: BTreeMap<String, Shelf>,
    /// The same distros' shelves in the other channels, since a version means one content in all of them.
    neighbours: BTreeMap<String, Vec<(Area, Shelf)>>,
    other_channels: BTreeMap<Area, (Digest, Snapshot)>,
    /// Where to get the bytes of each new record.
    pub(super) sources: HashMap<Digest, Upload>,
    /// Files of records that the channel has, which were lost.
    pub(super) restored: Vec<(String, Upload)>,
    /// Shelves of other channels whose records are damaged.
    pub(super) unread: Vec<String>,
    /// The size of each file, for the shelves that were listed.
    sizes: HashMap<String, HashMap<String, u64>>,
}

impl<'r> Draft<'r> {
    pub(super) fn new(
        site: &'r dyn Site,
        repository: &'r Repository<'r>,
        area: Area,
        channel: Channel,
    ) -> Result<Self> {
        let (mut other_channels, damage) = repository.sound_heads(Channel::ALL.map(Area::Channel).into_iter())?;
        if let Some((_, error)) = damage.into_iter().find(|(damaged, _)| *damaged == area) {
            return Err(error);
        }
        let before = other_channels.remove(&area);
        if before.is_none() && matches!(area, Area::Channel(_)) {
            refuse_lost_channel(site, &area)?;
        }
        Ok(Self {
            site,
            repository,
            area,
            channel,
            before,
            shelves: BTreeMap::new(),
            neighbours: BTreeMap::new(),
            other_channels,
            sources: HashMap::new(),
            restored: Vec::new(),
            unread: Vec::new(),
            sizes: HashMap::new(),
        })
    }

    /// The shelves of this channel, then those of the others.
    pub fn known_shelves(&self) -> impl Iterator<Item = (&String, ShelfKind)> {
        let snapshots = self.before.iter().chain(self.other_channels.values());
        snapshots.flat_map(|(_, snapshot)| &snapshot.shelves).map(|(name, stored)| (name, stored.kind))
    }

    pub fn kind_of(&self, name: &str) -> Option<ShelfKind> {
        self.known_shelves().find(|(known, _)| *known == name).map(|(_, kind)| kind)
    }

    pub fn open(&mut self, name: &str, kind: ShelfKind) -> Result<&mut Shelf> {
        if let Some(known) = self.kind_of(name).filter(|known| known.format() != kind.format()) {
            let message = format!(
                "`{name}` holds {} packages in this repository, and cannot take {} ones",
                known.format().name(),
                kind.format().name()
            );
            return Err(Error::input(message).help("name a distro of the right kind"));
        }
        if !self.shelves.contains_key(name) {
            let load = |area: &Area, snapshot: &Snapshot| {
                snapshot.shelves.get(name).map(|stored| self.repository.shelf(area, stored)).transpose()
            };
            let shelf = self.before.as_ref().map_or(Ok(None), |(_, snapshot)| load(&self.area, snapshot))?;
            let mut others = Vec::new();
            for (area, (_, snapshot)) in &self.other_channels {
                match unless_damaged(load(area, snapshot))? {
                    Some(shelf) => others.extend(shelf.map(|shelf| (area.clone(), shelf))),
                    None => self.unread.push(area.path(name)),
                }
            }
            self.neighbours.insert(name.into(), others);
            self.shelves.insert(name.into(), shelf.unwrap_or_else(|| Shelf::empty(kind)));
        }
        Ok(self.shelves.get_mut(name).expect("it was just opened"))
    }

    /// Opens every shelf that the channel has.
    pub fn open_all(&mut self) -> Result<()> {
        let stored: Vec<(String, ShelfKind)> = self
            .before
            .iter()
            .flat_map(|(_, snapshot)| &snapshot.shelves)
            .map(|(name, shelf)| (name.clone(), shelf.kind))
            .collect();
        stored.into_iter().try_for_each(|(name, kind)| self.open(&name, kind).map(drop))
    }

    /// An open shelf in every channel that has it, this one first.
    pub fn in_every_channel(&self, name: &str) -> impl Iterator<Item = (&Area, &Shelf)> {
        let others = self.neighbours.get(name).into_iter().flatten().map(|(area, shelf)| (area, shelf));
        self.shelves.get(name).map(|shelf| (&self.area, shelf)).into_iter().chain(others)
    }

    /// Refuses a path that was ever published with other content. Either digest shows that it is the same.
    pub fn check_unchanged(
        &self,
        name: &str,
        path: &str,
        content: Option<Digest>,
        fingerprint: Option<Digest>,
    ) -> Result<()> {
        for (area, shelf) in self.in_every_channel(name) {
            let is_same = |(old_content, old_fingerprint): (Digest, Option<Digest>)| {
                Some(old_content) == content || fingerprint.is_some() && old_fingerprint == fingerprint
            };
            if !shelf.published_as(path).is_none_or(is_same) {
                let file = crate::model::path::name(path);
                return Err(Error::job(format!("{file} was already published to {area}/{name} with other content, and a version never changes")).help(match fingerprint {
                    Some(_) => "pass `--release next` to publish it as a new release, or `--channel dev` while you try things out",
                    None => "give the new package a higher version or release",
                }));
            }
        }
        Ok(())
    }

    /// Whether the channel has a record at this path of an open shelf, and its file is absent or of another size.
    pub fn has_lost(&mut self, name: &str, path: &str) -> Result<bool> {
        let Some(record) = self.shelves[name].get(path).filter(|record| !self.sources.contains_key(&record.sha256))
        else {
            return Ok(false);
        };
        let folder = self.area.path(name);
        if !self.sizes.contains_key(name) {
            self.sizes.insert(name.into(), self.site.list(&folder)?.into_iter().collect());
        }
        Ok(self.sizes[name].get(&format!("{folder}/{path}")) != Some(&record.size))
    }

    /// Returns false if the shelf has this package already. Its file is then restored, if that was lost.
    pub fn add(&mut self, name: &str, record: Arc<Record>, source: Upload) -> Result<bool> {
        if self.channel == Channel::Stable && Version::is_prerelease(&record.identity.version) {
            return Err(Error::input(format!("`stable` takes no pre-release version, such as {}", record.identity))
                .help("build the final version with `--channel staging`, test it, and promote that"));
        }
        let record = self.placed(name, record);
        self.check_unchanged(name, &record.path, Some(record.content), record.fingerprint())?;
        if let Some(listed) = self.shelves[name].get(&record.path).cloned() {
            let path = self.area.path(&format!("{name}/{}", record.path));
            if source == Upload::Published(path.clone()) || !self.has_lost(name, &record.path)? {
                return Ok(false);
            } else if listed.sha256 == record.sha256 {
                self.restored.push((path, source));
                return Ok(false);
            } else if listed.content != record.content {
                return Err(Error::damage(format!(
                    "{} is missing, and cannot be made again byte for byte",
                    self.site.name_of(&path)
                ))
                .help("restore it from a backup or a mirror, or publish a new release with `--release next`"));
            }
            // The same rpm under a new signature takes the lost one's place.
            self.open(name, self.shelves[name].kind)?.remove(&[record.path.clone()].into());
        }
        let (record, source) = self.as_signed_before(name, &record, &source).unwrap_or((record, source));
        self.sources.entry(record.sha256).or_insert(source);
        self.shelves.get_mut(name).expect("a shelf is opened before it is added to").insert(record);
        Ok(true)
    }

    /// An rpm that comes back has a new signature, and so other bytes. While its first file is still
    /// there, that one is kept: caches, older indexes and rollbacks all count on it.
    fn as_signed_before(&self, name: &str, record: &Record, source: &Upload) -> Option<(Arc<Record>, Upload)> {
        let (shelf, path) = (&self.shelves[name], self.area.path(&format!("{name}/{}", record.path)));
        if shelf.kind.format() != Format::Rpm || !matches!(source, Upload::Scratch(_)) {
            return None;
        }
        shelf.published_as(&record.path)?;
        let listed_last = self.repository.history(&self.area).ok()?.find_map(|snapshot| {
            self.repository.shelf(&self.area, snapshot.ok()?.shelves.get(name)?).ok()?.get(&record.path).cloned()
        })?;
        listed_last.promised(path.clone()).check(self.repository.place).ok()?;
        Some((Arc::new(Record { added: record.added, ..Record::clone(&listed_last) }), Upload::Published(path)))
    }

    /// Decides what is indexed. Committing does this too.
    pub fn settle(&mut self) {
        self.shelves.values_mut().for_each(Shelf::settle);
    }
}
