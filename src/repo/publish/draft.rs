//! The next state of a channel, while it is being put together under the lock.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::epochs;
use super::images::blobs::BlobFinder;
use crate::inspect::Identity;
use crate::model::{Channel, Digest, Error, Format, Manager, Result, Version, unless_damaged};
use crate::repo::state::{
    Expired, ImageBlob, PackageRecord, Publication, Repository, Snapshot, Subrepo, SubrepoKind, refuse_lost_channel,
    shown_name,
};
use crate::store::{Upload, WritableStorage};

const NEW_RELEASE: &str =
    "pass `--release next` to publish it as a new release, or `--channel dev` while you try things out";

pub struct Draft<'r> {
    storage: &'r dyn WritableStorage,
    pub(super) repository: &'r Repository<'r>,
    pub publication: Publication,
    pub channel: Channel,
    pub before: Option<(Digest, Snapshot)>,
    pub expired: Expired,
    /// The subrepos that were opened. All others stay as they are.
    pub subrepos: BTreeMap<String, Subrepo>,
    /// The same subrepos in the other channels. A version must have the same content in all of them.
    neighbours: BTreeMap<String, Vec<(Publication, Subrepo)>>,
    other_channels: BTreeMap<Publication, (Digest, Snapshot)>,
    /// Where to get the bytes of each new record or blob.
    pub(super) sources: HashMap<Digest, Upload>,
    /// Replacements for lost files that the channel still lists.
    pub(super) restored: Vec<(String, Upload)>,
    /// Subrepos of other channels whose records are damaged.
    pub(super) unread: Vec<String>,
    /// The size of each file, for the subrepos that were listed.
    sizes: HashMap<String, HashMap<String, u64>>,
    /// For each open subrepo of images.
    blobs: HashMap<String, BlobFinder<'r>>,
}

pub(super) fn cannot_make_again(storage: &dyn WritableStorage, path: &str) -> Error {
    Error::damage(format!("{} is missing, and cannot be made again byte for byte", storage.name_of(path)))
        .help("restore it from a backup or a mirror, or publish a new release with `--release next`")
}

impl<'r> Draft<'r> {
    pub(in crate::repo) fn new(
        storage: &'r dyn WritableStorage,
        repository: &'r Repository<'r>,
        publication: Publication,
        channel: Channel,
    ) -> Result<Self> {
        let (mut other_channels, damage) =
            repository.readable_heads(Channel::ALL.map(Publication::Channel).into_iter())?;
        if let Some((_, error)) = damage.into_iter().find(|(damaged, _)| *damaged == publication) {
            return Err(error);
        }
        let before = other_channels.remove(&publication);
        if before.is_none() && matches!(publication, Publication::Channel(_)) {
            refuse_lost_channel(storage, &publication)?;
        }
        Ok(Self {
            storage,
            repository,
            publication,
            channel,
            expired: before.as_ref().map(|(_, snapshot)| snapshot.expired.clone()).unwrap_or_default(),
            before,
            subrepos: BTreeMap::new(),
            neighbours: BTreeMap::new(),
            other_channels,
            sources: HashMap::new(),
            restored: Vec::new(),
            unread: Vec::new(),
            sizes: HashMap::new(),
            blobs: HashMap::new(),
        })
    }

    /// The subrepos of this channel, then those of the others.
    pub fn known_subrepos(&self) -> impl Iterator<Item = (&String, SubrepoKind)> {
        let snapshots = self.before.iter().chain(self.other_channels.values());
        snapshots.flat_map(|(_, snapshot)| snapshot.kinds())
    }

    pub fn kind_of(&self, name: &str) -> Option<SubrepoKind> {
        self.known_subrepos().find(|(known, _)| *known == name).map(|(_, kind)| kind)
    }

    pub fn open(&mut self, name: &str, kind: SubrepoKind) -> Result<&mut Subrepo> {
        if let Some(known) = self.kind_of(name).filter(|known| known.format() != kind.format()) {
            let message = format!(
                "`{name}` holds {} packages in this repository, and cannot take {} ones",
                known.format_name(),
                kind.format_name()
            );
            return Err(Error::input(message).help("name a distro of the right kind"));
        }
        if !self.subrepos.contains_key(name) {
            let load = |publication: &Publication, snapshot: &Snapshot| {
                snapshot.subrepos.get(name).map(|stored| self.repository.subrepo(publication, stored)).transpose()
            };
            let subrepo = self.before.as_ref().map_or(Ok(None), |(_, snapshot)| load(&self.publication, snapshot))?;
            let mut others = Vec::new();
            for (publication, (_, snapshot)) in &self.other_channels {
                match unless_damaged(load(publication, snapshot))? {
                    Some(subrepo) => others.extend(subrepo.map(|subrepo| (publication.clone(), subrepo))),
                    None => self.unread.push(publication.path(name)),
                }
            }
            self.neighbours.insert(name.into(), others);
            let subrepo = subrepo.unwrap_or_else(|| Subrepo::empty(kind));
            if kind.has_images() {
                let others = self.repository.publications().filter(|other| *other != self.publication);
                let publications = [self.publication.clone()].into_iter().chain(others);
                self.blobs.insert(name.into(), BlobFinder::new(self.storage, publications, name, &subrepo));
            }
            self.subrepos.insert(name.into(), subrepo);
        }
        Ok(self.subrepos.get_mut(name).expect("it was just opened"))
    }

    /// Opens every subrepo that the channel has.
    pub fn open_all(&mut self) -> Result<()> {
        let stored: Vec<(String, SubrepoKind)> = self
            .before
            .iter()
            .flat_map(|(_, snapshot)| &snapshot.subrepos)
            .map(|(name, subrepo)| (name.clone(), subrepo.kind))
            .collect();
        stored.into_iter().try_for_each(|(name, kind)| self.open(&name, kind).map(drop))
    }

    /// An open subrepo in every channel that has it, this one first.
    pub fn in_every_channel(&self, name: &str) -> impl Iterator<Item = (&Publication, &Subrepo)> {
        let others =
            self.neighbours.get(name).into_iter().flatten().map(|(publication, subrepo)| (publication, subrepo));
        self.subrepos.get(name).map(|subrepo| (&self.publication, subrepo)).into_iter().chain(others)
    }

    /// Where a deb or rpm lies in an open subrepo, or would if it were added now. It is the same in every channel.
    pub fn path_of(&self, name: &str, identity: &Identity) -> Option<String> {
        epochs::path_of(self.subrepos[name].kind, identity, self.in_every_channel(name).map(|(_, subrepo)| subrepo))
    }

    /// Refuses a path that was ever published with other content. Either digest shows that it is the same.
    pub fn check_unchanged(
        &self,
        name: &str,
        path: &str,
        content: Option<Digest>,
        fingerprint: Option<Digest>,
    ) -> Result<()> {
        for (publication, subrepo) in self.in_every_channel(name) {
            let is_same = |(old_content, old_fingerprint): (Digest, Option<Digest>)| {
                Some(old_content) == content || fingerprint.is_some() && old_fingerprint == fingerprint
            };
            if !subrepo.published_as(path).is_none_or(is_same) {
                let file = shown_name(path);
                return Err(Error::job(format!("{file} was already published to {publication}/{name} with other content, and a version never changes")).help(match fingerprint {
                    Some(_) => NEW_RELEASE,
                    None => "give the new package a higher version or release",
                }));
            }
        }
        Ok(())
    }

    /// Whether the channel has a record at this path of an open subrepo, and its file or one of its blobs is absent
    /// or of another size.
    pub fn has_lost(&mut self, name: &str, path: &str) -> Result<bool> {
        let Some(record) = self.subrepos[name].get(path).filter(|record| !self.sources.contains_key(&record.sha256))
        else {
            return Ok(false);
        };
        let folder = self.publication.path(name);
        if let Some(image) = record.image() {
            let is_lost = |blob: &ImageBlob| Ok(self.blobs[name].find(blob)? != Some(blob.file_ref(&folder).path));
            return Ok(image.blobs.iter().map(is_lost).collect::<Result<Vec<_>>>()?.contains(&true));
        }
        if !self.sizes.contains_key(name) {
            self.sizes.insert(name.into(), self.storage.list(&folder)?.into_iter().collect());
        }
        Ok(self.sizes[name].get(&format!("{folder}/{path}")) != Some(&record.size))
    }

    /// Returns false if the subrepo has this package already. Its file is then restored, if that was lost.
    pub fn add(&mut self, name: &str, record: Arc<PackageRecord>, source: Upload) -> Result<bool> {
        self.refuse_prerelease(&record)?;
        let other_path = self.path_of(name, &record.identity).filter(|path| *path != record.path);
        let record = other_path.map(|path| Arc::new(epochs::moved(&record, path))).unwrap_or(record);
        self.check_unchanged(name, &record.path, Some(record.content), record.fingerprint())?;
        if let Some(listed) = self.subrepos[name].get(&record.path).cloned() {
            let path = self.publication.path(&format!("{name}/{}", record.path));
            if source == Upload::Published(path.clone()) || !self.has_lost(name, &record.path)? {
                return Ok(false);
            } else if listed.sha256 == record.sha256 {
                self.restored.push((path, source));
                return Ok(false);
            } else if listed.content != record.content {
                return Err(cannot_make_again(self.storage, &path));
            }
            // The same rpm under a new signature takes the lost one's place.
            self.open(name, self.subrepos[name].kind)?.remove(&[record.path.clone()].into());
        }
        self.refuse_without_module(name, &record)?;
        let (record, source) = self.as_signed_before(name, &record, &source).unwrap_or((record, source));
        self.sources.entry(record.sha256).or_insert(source);
        self.subrepos.get_mut(name).expect("a subrepo is opened before it is added to").insert(record);
        Ok(true)
    }

    fn refuse_prerelease(&self, record: &PackageRecord) -> Result<()> {
        if self.channel == Channel::Stable && !record.is_mirrored && Version::is_prerelease(&record.identity.version) {
            return Err(Error::input(format!("`stable` takes no pre-release version, such as {}", record.identity))
                .help("build the final version with `--channel staging`, test it, and promote that"));
        }
        Ok(())
    }

    /// zypper knows no modules, and installs such an rpm like any other.
    fn refuse_without_module(&self, name: &str, record: &PackageRecord) -> Result<()> {
        let (subrepo, package) = (&self.subrepos[name], &record.identity);
        let label = record.modularity_label.as_ref().filter(|_| subrepo.kind.manager() == Some(Manager::Dnf));
        let Some(label) = label.filter(|_| !subrepo.additional.has_module_of(package)) else { return Ok(()) };
        Err(Error::input(format!(
            "{package} was built for the module `{:.120}`, but no module lists it, so dnf would refuse to install it",
            label.escape_debug().to_string()
        ))
        .help(format!(
            "take it from a repository that has its module, with `rockpkg mirror URL {} --distro {name}`, or build it again without a `ModularityLabel`",
            package.name
        )))
    }

    /// Whether the repository has the blob anywhere, or is given it with this draft. The subrepo must be open.
    pub fn has_blob(&self, name: &str, blob: &ImageBlob) -> Result<bool> {
        Ok(self.sources.contains_key(&blob.sha256) || self.blobs[name].find(blob)?.is_some())
    }

    /// Like `add`. `supply` is asked for the blobs that the repository has nowhere.
    pub fn add_image(
        &mut self,
        name: &str,
        record: Arc<PackageRecord>,
        supply: impl Fn(&ImageBlob) -> Result<Upload>,
    ) -> Result<bool> {
        self.refuse_prerelease(&record)?;
        // Clients pin an image by its digest, so the same files under another one will not do.
        self.check_unchanged(name, &record.path, Some(record.content), None)
            .map_err(|error| error.help(NEW_RELEASE))?;
        for blob in record.blobs() {
            if self.sources.contains_key(&blob.sha256) {
                continue;
            }
            let (finder, path) = (&self.blobs[name], blob.file_ref(&self.publication.path(name)).path);
            let source = finder.find(blob)?.map_or_else(|| supply(blob), |copy| Ok(Upload::Published(copy)))?;
            if finder.is_listed(blob) && source != Upload::Published(path.clone()) {
                self.restored.push((path, source.clone()));
            }
            self.sources.insert(blob.sha256, source);
        }
        let subrepo = self.subrepos.get_mut(name).expect("a subrepo is opened before it is added to");
        let is_new = subrepo.get(&record.path).is_none();
        if is_new {
            subrepo.insert(record);
        }
        Ok(is_new)
    }

    /// An rpm that is added or promoted again may have a new signature, and so other bytes. While its first file is
    /// still there, that one is kept: caches, older indexes and rollbacks all count on it.
    fn as_signed_before(
        &self,
        name: &str,
        record: &PackageRecord,
        source: &Upload,
    ) -> Option<(Arc<PackageRecord>, Upload)> {
        let (subrepo, path) = (&self.subrepos[name], self.publication.path(&format!("{name}/{}", record.path)));
        if subrepo.kind.format() != Some(Format::Rpm) || *source == Upload::Published(path.clone()) {
            return None;
        }
        subrepo.published_as(&record.path)?;
        let listed_last = self.repository.unexpired(&self.publication, self.before.clone()?).find_map(|snapshot| {
            self.repository
                .subrepo(&self.publication, snapshot.ok()?.subrepos.get(name)?)
                .ok()?
                .get(&record.path)
                .cloned()
        })?;
        listed_last.file_ref(path.clone()).check(self.repository.storage).ok()?;
        Some((
            Arc::new(PackageRecord { added: record.added, ..listed_last.with_last_release(record.last_release()) }),
            Upload::Published(path),
        ))
    }

    /// Refuses what was added if it could not be installed beside the rest for a file outside the prefix.
    pub fn check_system_paths(&self) -> Result<()> {
        let is_new = |record: &PackageRecord| self.sources.contains_key(&record.sha256);
        self.subrepos.values().try_for_each(|subrepo| subrepo.check_system_paths(is_new))
    }

    /// Decides what is indexed, of packages and of the metadata about them. Committing does this too.
    pub fn update_index(&mut self) {
        for subrepo in self.subrepos.values_mut() {
            subrepo.update_index();
            subrepo.drop_unused_additional();
        }
    }
}
