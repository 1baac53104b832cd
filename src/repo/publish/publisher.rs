//! Changes a repository so that it serves at every moment, even if we are killed.
//!
//! The order is: packages and blobs; indexes, manifests and state objects, named by their digest; the
//! head, which is the commit; the release files, which include images' tags; and a marker that says
//! those are in place. A run that finds the marker out of date writes the release files again, and so
//! finishes an interrupted one.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use super::batch::{ObjectBatch, StagedSubrepos, stage_subrepos};
use super::draft::Draft;
use super::images::tags::{stale_files, write_tags};
use super::restore::{damaged_files, restore_indexes};
use super::site_files::{SiteFiles, mark_published, replace_if_changed};
use crate::model::{Channel, Digest, Progress, Result, image_prefix, limits, wording};
use crate::repo::index::{ServedSubrepo, SubrepoRef, index_format};
use crate::repo::state::{
    Commit, Head, Journal, Marker, Naming, PageSettings, Publication, RepoSettings, Repository, SETTINGS_PATH,
    SITE_PATH, Snapshot, StoredSubrepo, refuse_occupied,
};
use crate::sign::{Keyring, Signer};
use crate::store::{ReleaseFolder, WritableStorage};
use crate::sys::parallel::map_concurrently;

pub struct Publisher<'a> {
    pub storage: &'a dyn WritableStorage,
    pub signer: &'a Signer,
    site: &'a dyn SiteFiles,
    pub repository: Repository<'a>,
    pub base_url: String,
    pub progress: &'a dyn Progress,
    /// Settings that are written with the first commit, so that a refused job leaves no trace.
    unsaved: Mutex<Vec<(&'static str, Vec<u8>)>>,
    /// Whether this job has another base URL for the images, whose signatures are then outdated and not lost.
    renames_images: bool,
    journal: Mutex<Journal>,
    /// The digest that the journal records each commit under.
    pub(super) request: Option<Digest>,
    pub(super) unreported_rollbacks: BTreeSet<Digest>,
    _lock: Box<dyn Any + Send + Sync>,
}

impl<'a> Publisher<'a> {
    pub fn lock(
        storage: &'a dyn WritableStorage,
        signer: &'a Signer,
        site: &'a dyn SiteFiles,
        naming: &Naming,
        base_url: Option<&str>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let lock = storage.lock(progress)?;
        let (certificate, found) = (&signer.certificate, Repository::find_renewed(storage, &signer.certificate)?);
        let is_new = found.is_none();
        let mut repository = match found {
            Some(repository) => repository,
            None => {
                let foreign = storage.read("key.asc", &limits::KEY_FILE)?.and_then(|bytes| Keyring::parse(&bytes).ok());
                if let Some(other) = foreign.filter(|keys| keys.find(&certificate.fingerprint()).is_none()) {
                    return Err(Repository::signed_by_another(storage, &other.certificates()[0].fingerprint()));
                }
                refuse_occupied(storage)?;
                Repository::with_settings(storage, RepoSettings::new(naming, certificate)?)?
            }
        };
        let (mut unsaved, stored) = (Vec::new(), repository.settings.clone());
        repository.settings.keys = repository.keys.armored()?;
        // Only an address that is given renames the images, since the remembered one is not signed.
        if let Some((prefix, given)) = repository.settings.image_prefix.as_mut().zip(base_url) {
            *prefix = image_prefix(given);
        }
        if is_new || repository.settings != stored {
            unsaved.push((SETTINGS_PATH, signer.cleartext(&serde_json::to_string_pretty(&repository.settings)?)?));
        }
        let (base_url, site_settings) = site.base_url(storage, &repository, base_url)?;
        unsaved.extend(site_settings.map(|json| (SITE_PATH, json)));
        Ok(Self {
            renames_images: repository.settings.image_prefix != stored.image_prefix,
            storage,
            signer,
            site,
            repository,
            base_url,
            progress,
            unsaved: unsaved.into(),
            journal: Journal::load(storage)?.into(),
            request: None,
            unreported_rollbacks: BTreeSet::new(),
            _lock: lock,
        })
    }

    pub fn journal(&self) -> Journal {
        self.journal.lock().expect("no holder panics").clone()
    }

    pub fn change_journal(&self, change: impl FnOnce(&mut Journal)) -> Result<()> {
        let mut journal = self.journal.lock().expect("no holder panics");
        let before = journal.clone();
        change(&mut journal);
        if *journal == before { Ok(()) } else { journal.save(self.storage) }
    }

    /// The last step of making or deleting a named snapshot.
    pub fn end_named(&self) -> Result<()> {
        self.site.write_page(self.storage, &self.repository, &self.base_url)?;
        self.change_journal(|journal| journal.named_snapshot = None)
    }

    /// Refuses to go on unless our key is the one that signs this repository.
    pub fn require_signer(self) -> Result<Self> {
        match &self.repository.settings.signer {
            expected if *expected == self.signer.certificate.fingerprint() => Ok(self),
            expected => Err(Repository::signed_by_another(self.storage, expected)),
        }
    }

    /// Sets what the install page says beyond the packages. It is stored with the first commit.
    pub fn set_page_settings(&mut self, page: PageSettings) -> Result<()> {
        self.stage_settings(RepoSettings { page, ..self.repository.settings.clone() })
    }

    /// Records the family of each of these distro ids. It is stored with the first commit.
    pub fn record_families(&mut self, families: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let mut settings = self.repository.settings.clone();
        settings.add_families(families);
        self.stage_settings(settings)
    }

    /// For a job that brings images: the first ones take their names from the base URL. It is stored with the first commit.
    pub fn record_image_prefix(&mut self) -> Result<()> {
        if self.repository.settings.image_prefix.is_some() {
            return Ok(());
        }
        if self.signer.uses_a_subkey()? {
            self.progress.warn(
                "a subkey signs the images, and podman and skopeo from before mid-2025 refuse that; `rockpkg key rotate` moves to a key that signs by itself",
            );
        }
        let image_prefix = Some(image_prefix(&self.base_url));
        self.stage_settings(RepoSettings { image_prefix, ..self.repository.settings.clone() })
    }

    fn stage_settings(&mut self, settings: RepoSettings) -> Result<()> {
        if self.repository.settings != settings {
            self.repository.settings = settings;
            let signed = self.signer.cleartext(&serde_json::to_string_pretty(&self.repository.settings)?)?;
            let unsaved = self.unsaved.get_mut().expect("no holder panics");
            unsaved.retain(|(path, _)| *path != SETTINGS_PATH);
            unsaved.insert(0, (SETTINGS_PATH, signed));
        }
        Ok(())
    }

    /// Stores changed settings at once, signed by us and by `also`.
    pub fn change_settings(&mut self, also: Option<&Signer>, change: impl FnOnce(&mut RepoSettings)) -> Result<()> {
        let mut settings = self.repository.settings.clone();
        change(&mut settings);
        let signers: Vec<&Signer> = [self.signer].into_iter().chain(also).collect();
        self.save_settings()?;
        self.storage
            .replace(SETTINGS_PATH, &Signer::cleartext_by_all(&signers, &serde_json::to_string_pretty(&settings)?)?)?;
        self.repository = Repository::with_settings(self.storage, settings)?;
        Ok(())
    }

    fn save_settings(&self) -> Result<()> {
        self.unsaved
            .lock()
            .expect("no holder panics")
            .drain(..)
            .try_for_each(|(path, bytes)| self.storage.replace(path, &bytes))
    }

    pub fn draft(&self, channel: Channel) -> Result<Draft<'_>> {
        Draft::new(self.storage, &self.repository, Publication::Channel(channel), channel)
    }

    pub fn draft_of_named(&self, name: &str, channel: Channel) -> Result<Draft<'_>> {
        Draft::new(self.storage, &self.repository, Publication::Named(name.into()), channel)
    }

    /// Publishes the draft. Returns the new snapshot's id, or `None` if the draft changes nothing.
    pub fn commit(&self, draft: &mut Draft<'_>, action: &str) -> Result<Option<u64>> {
        draft.update_index();
        let (publication, before) = (&draft.publication, draft.before.as_ref());
        self.restore_opened(draft)?;
        let present = before.map(|(_, snapshot)| snapshot.objects()).unwrap_or_default();
        let mut batch = ObjectBatch::new(self.storage, publication, present);
        let StagedSubrepos { subrepos, packages, changed } = stage_subrepos(draft, &mut batch)?;
        if before.map_or(subrepos.is_empty(), |(_, snapshot)| snapshot.subrepos == subrepos) {
            return self.finish().map(|()| None);
        }

        let (id, parent) = before.map_or((1, None), |(digest, snapshot)| (snapshot.id + 1, Some(*digest)));
        let time = self.date(before.map(|(_, snapshot)| snapshot));
        let marker = self.repository.marker(publication)?.filter(|marker| Some(marker.snapshot) == parent);
        let was_finished = marker.as_ref().is_some_and(|marker| marker.keys == self.repository.settings.keys_digest());
        let parent_published = marker.map(|marker| marker.time);
        let snapshot = Snapshot {
            format: Snapshot::format_for(&subrepos, &draft.expired),
            id,
            parent,
            parent_published,
            time,
            channel: draft.channel,
            action: action.into(),
            subrepos,
            expired: draft.expired.clone(),
        };
        let digest = batch.add_snapshot(&snapshot)?;
        let head = self.signed_head(publication, digest, &snapshot)?;

        self.save_settings()?;
        self.storage.put(&packages)?;
        batch.put()?;
        self.change_journal(|journal| {
            journal.commits.remove(&publication.to_string());
            journal
                .commits
                .extend(self.request.map(|request| (publication.to_string(), Commit { request, snapshot: digest })));
        })?;
        self.storage.replace(&publication.head_path(), &head)?;
        self.publish_release_files(publication, digest, &snapshot, was_finished.then_some(&changed))?;
        self.finish().map(|()| Some(id))
    }

    /// Restores the lost files of the draft's open subrepos, and warns of other channels' damaged records.
    fn restore_opened(&self, draft: &Draft<'_>) -> Result<()> {
        self.storage.put(&draft.restored)?;
        let mut restored: Vec<String> = draft.restored.iter().map(|(path, _)| path.clone()).collect();
        if let Some(head) = &draft.before {
            restored.extend(self.restore(&draft.publication, head, |name| draft.subrepos.contains_key(name))?);
        }
        self.report_restored(&restored);
        if !draft.unread.is_empty() {
            self.progress.warn(&format!(
                "the records of {} are damaged, so versions are not compared with theirs; `rockpkg verify --repair` may restore them",
                wording::some_of(&draft.unread, 4)
            ));
        }
        Ok(())
    }

    pub fn signed_head(&self, publication: &Publication, digest: Digest, snapshot: &Snapshot) -> Result<Vec<u8>> {
        self.signer.cleartext(&serde_json::to_string_pretty(&Head {
            format: snapshot.format,
            publication: publication.to_string(),
            snapshot: digest,
        })?)
    }

    /// apt keeps its old index when the date goes back, and fails when it lies more than ten seconds ahead.
    fn date(&self, last: Option<&Snapshot>) -> Timestamp {
        let now = Timestamp::now();
        match last.map(|snapshot| snapshot.time) {
            Some(last) if last > now + SignedDuration::from_secs(8) => {
                self.progress.warn(&format!("this machine's clock is behind the last publish, at {last:.0}; apt clients that saw it will ignore this one"));
                now
            }
            last => last.map_or(now, |last| last.max(now)),
        }
    }

    /// Brings every publication's release files in line with its head, and with the keys and base URL.
    pub fn finish(&self) -> Result<()> {
        let (heads, _) = self.repository.readable_heads(self.repository.publications())?;
        if heads.is_empty() {
            return Ok(());
        }
        self.save_settings()?;
        for (publication, (digest, snapshot)) in &heads {
            match self.finish_publication(publication, *digest, snapshot) {
                Err(error) if error.is_damage => {
                    self.progress.warn(&format!("`{publication}` is damaged, and is left as it is: {error}"))
                }
                other => other?,
            }
        }
        self.site.upgrade(self.storage, &self.repository, &self.base_url, &heads)
    }

    fn finish_publication(&self, publication: &Publication, digest: Digest, snapshot: &Snapshot) -> Result<()> {
        let settings = &self.repository.settings;
        let is_signed = |marker: &Marker| marker.snapshot == digest && marker.keys == settings.keys_digest();
        match self.repository.marker(publication)?.filter(is_signed) {
            Some(marker) if marker.is_for(digest, settings, &self.base_url) => Ok(()),
            Some(_) if snapshot.has_images() => {
                self.publish_release_files(publication, digest, snapshot, Some(&BTreeSet::new()))
            }
            Some(_) => {
                mark_published(self.site, self.storage, &self.repository, &self.base_url, publication, digest, snapshot)
            }
            None => {
                for name in snapshot.subrepos.keys() {
                    self.report_restored(&restore_indexes(
                        self.storage,
                        &self.repository,
                        publication,
                        snapshot,
                        name,
                    )?);
                }
                // The key may have changed, and the old one will expire.
                self.storage.replace(&publication.head_path(), &self.signed_head(publication, digest, snapshot)?)?;
                self.publish_release_files(publication, digest, snapshot, None)
            }
        }
    }

    /// Signs and writes the release files of the subrepos that `only` names and of renamed images, or of all.
    fn publish_release_files(
        &self,
        publication: &Publication,
        digest: Digest,
        snapshot: &Snapshot,
        only: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let (repository, signer, date) = (&self.repository, self.signer, self.date(Some(snapshot)));
        let site = repository.settings.site_digest(&self.base_url);
        let is_renamed =
            snapshot.has_images() && repository.marker(publication)?.is_some_and(|marker| marker.site != site);
        if is_renamed {
            self.save_settings()?;
        }
        let is_due = |(name, stored): &(&String, &StoredSubrepo)| {
            only.is_none_or(|only| only.contains(*name)) || is_renamed && stored.kind.has_images()
        };
        let subrepos: Vec<_> = snapshot.subrepos.iter().filter(is_due).collect();
        let release_folders = subrepos.par_iter().map(|(name, stored)| {
            let subrepo = SubrepoRef { repository, publication, channel: snapshot.channel, name, stored };
            let in_repository = |(folder, files): ReleaseFolder| {
                (format!("{}/{folder}", subrepo.folder()).trim_end_matches('/').to_owned(), files)
            };
            Ok(index_format(stored.kind)
                .release_files(&subrepo, date, signer)?
                .into_iter()
                .map(in_repository)
                .collect::<Vec<_>>())
        });
        let release_folders = release_folders.collect::<Result<Vec<_>>>()?;
        let (mut at_once, mut in_steps) = (Vec::new(), Vec::new());
        for ((_, stored), folders) in subrepos.iter().zip(release_folders) {
            if stored.kind.has_images() { in_steps.push(folders) } else { at_once.extend(folders) }
        }
        replace_if_changed(self.storage, "key.asc", repository.settings.keys.as_bytes())?;
        self.storage.replace_release_files(&at_once)?;
        in_steps.iter().try_for_each(|steps| write_tags(self.storage, steps))?;
        mark_published(self.site, self.storage, repository, &self.base_url, publication, digest, snapshot)
    }

    /// Rewrites the lost indexes and release files of the wanted subrepos. Returns what was restored.
    pub fn restore(
        &self,
        publication: &Publication,
        (digest, snapshot): &(Digest, Snapshot),
        is_wanted: impl Fn(&String) -> bool,
    ) -> Result<Vec<String>> {
        let subrepos: Vec<_> = snapshot.subrepos.iter().filter(|(name, _)| is_wanted(name)).collect();
        let mut restored = Vec::new();
        for (name, _) in &subrepos {
            restored.extend(restore_indexes(self.storage, &self.repository, publication, snapshot, name)?);
        }
        let is_served = |(name, stored): &(&String, &StoredSubrepo)| {
            let served = ServedSubrepo::read(&self.repository, publication, snapshot.channel, name, stored);
            served.is_ok_and(|served| {
                served.is_current
                    && damaged_files(self.storage, served.plain_indexes()).is_ok_and(|lost| lost.is_empty())
                    && (!stored.kind.has_images()
                        || stale_files(self.storage, &served.release_folders).is_ok_and(|stale| stale.is_empty()))
            })
        };
        let unserved = subrepos.iter().zip(map_concurrently(&subrepos, is_served)).filter(|(_, is_served)| !is_served);
        let unserved: BTreeSet<String> = unserved.map(|((name, _), _)| (*name).clone()).collect();
        let missing = self.site.missing(&self.repository, publication, snapshot)?;
        if !(unserved.is_empty() && missing.is_empty()) {
            self.publish_release_files(publication, *digest, snapshot, Some(&unserved))?;
        }
        restored.extend(
            unserved
                .iter()
                .filter(|name| !(self.renames_images && snapshot.subrepos[*name].kind.has_images()))
                .map(|name| format!("the signed release files of {}", publication.path(name)))
                .chain(missing),
        );
        Ok(restored)
    }

    fn report_restored(&self, restored: &[String]) {
        if !restored.is_empty() {
            self.progress.note(&format!("restored what was lost or damaged: {}", wording::some_of(restored, 6)));
        }
    }
}
