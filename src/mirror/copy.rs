//! Makes a storage an exact copy of a repository, with that repository's signatures.
//!
//! It follows the order of a publish: packages, indexes, and only when all is there the release files.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::manifest::{Manifest, PublicationState};
use super::state::{MirrorState, Mirrored};
use super::transfer::{Transfer, Transferred};
use crate::model::{Error, Result, limits, path};
use crate::repo::{
    Garbage, Repository, SETTINGS_PATH, SITE_PATH, SiteFiles, mark_published, replace_if_changed, write_tags,
};
use crate::site::files::Site;
use crate::store::{FileRef, Switch, WritableStorage, headers};

/// The caller holds the storage's lock. `original` is the source, if it is a rockpkg repository.
pub struct Copier<'a> {
    pub storage: &'a dyn WritableStorage,
    pub original: Option<&'a Repository<'a>>,
    pub base_url: Option<&'a str>,
    pub grace: Duration,
    pub dry_run: bool,
}

impl Copier<'_> {
    pub fn copy(
        &self,
        manifests: &[Manifest],
        mut transfer: Transfer<'_>,
        mirror_state: &mut MirrorState,
    ) -> Result<(Transferred, Garbage)> {
        let all = |part: fn(&Manifest) -> &Vec<FileRef>| manifests.iter().flat_map(part).cloned().collect::<Vec<_>>();
        let (packages, indexes, mut before) =
            (all(|manifest| &manifest.packages), all(|manifest| &manifest.indexes), all(|manifest| &manifest.before));
        // A run that was stopped may have replaced these, so they are read again.
        let unsettled: HashSet<&String> = mirror_state.pending.values().flatten().collect();
        before.retain(|file| !unsettled.contains(&file.path));
        transfer.list_destination(&before, self.dry_run)?;
        self.refuse_others_files(&packages, &before, &transfer.present, mirror_state)?;
        for manifest in manifests {
            mirror_state.pending.entry(manifest.name.clone()).or_default().extend(manifest.changing_paths());
        }
        if !self.dry_run && mirror_state.pending.values().any(|paths| !paths.is_empty()) {
            mirror_state.save(self.storage)?;
        }
        for (checksum, local) in manifests.iter().flat_map(|manifest| &manifest.fetched) {
            transfer.add_fetched(checksum, &local.path);
        }
        transfer.copy_missing(&packages)?;
        transfer.copy_missing(&indexes)?;
        let sizes = std::mem::take(&mut transfer.present);
        let moved = transfer.finish()?;

        let now = Timestamp::now();
        for manifest in manifests {
            let gone = mirror_state.pending.remove(&manifest.name).into_iter().flatten().map(|path| (path, now));
            mirror_state.superseded.entry(manifest.name.clone()).or_default().extend(gone);
            if let Some(release) = &manifest.release {
                mirror_state.releases.insert(manifest.name.clone(), release.clone());
                let files = manifest
                    .packages
                    .iter()
                    .chain(&manifest.indexes)
                    .map(|file| (file.path.clone(), file.checksum.clone()));
                mirror_state
                    .mirrored
                    .insert(manifest.name.clone(), Mirrored { date: manifest.date, files: files.collect() });
            }
        }
        let mut garbage = self.expire(manifests, mirror_state, &sizes, now);
        for name in self.original.iter().flat_map(|original| &original.settings.deleted_snapshots) {
            garbage.add_named(self.storage, name)?;
        }
        if !self.dry_run {
            self.publish(manifests, &sizes)?;
            self.storage.remove(&garbage.deleted_files)?;
            mirror_state.save(self.storage)?;
        }
        Ok((moved, garbage))
    }

    /// For a copy that is current: deletes what has had its grace period. `present` is its files, with their sizes.
    pub fn tidy(&self, name: &str, present: &BTreeMap<String, u64>, mirror_state: &mut MirrorState) -> Result<Garbage> {
        if mirror_state.superseded.get(name).is_none_or(BTreeMap::is_empty) {
            return Ok(Garbage::default());
        }
        let manifest = Manifest { name: name.into(), ..Manifest::default() };
        let garbage = self.expire(&[manifest], mirror_state, present, Timestamp::now());
        if !self.dry_run {
            self.storage.remove(&garbage.deleted_files)?;
            mirror_state.save(self.storage)?;
        }
        Ok(garbage)
    }

    /// An index may list any path. A file that we did not put there is replaced only if it is a package.
    fn refuse_others_files(
        &self,
        listed: &[FileRef],
        before: &[FileRef],
        present: &BTreeMap<String, u64>,
        mirror_state: &MirrorState,
    ) -> Result<()> {
        if self.original.is_some() {
            return Ok(());
        }
        let of_state = mirror_state.mirrored.values().flat_map(|mirrored| mirrored.files.keys());
        let ours: HashSet<&String> = (before.iter().map(|file| &file.path).chain(of_state))
            .chain(mirror_state.pending.values().flatten())
            .chain(mirror_state.superseded.values().flat_map(BTreeMap::keys))
            .collect();
        let is_in_the_way = |file: &&FileRef| {
            present.contains_key(&file.path)
                && !ours.contains(&file.path)
                && !headers::is_package(&file.path)
                && file.check(self.storage).is_err()
        };
        listed.iter().find(is_in_the_way).map_or(Ok(()), |file| {
            Err(Error::input(format!(
                "upstream lists {}, which is here already with other content",
                self.storage.name_of(&file.path)
            ))
            .help("move it away, or give the mirror a folder of its own with `--out`"))
        })
    }

    /// Returns the superseded files whose grace period is over, and forgets those and any that are needed again.
    fn expire(
        &self,
        manifests: &[Manifest],
        mirror_state: &mut MirrorState,
        sizes: &BTreeMap<String, u64>,
        now: Timestamp,
    ) -> Garbage {
        // Suites share one pool.
        let of_others = mirror_state.mirrored.values().flat_map(|mirrored| mirrored.files.keys());
        let needed = manifests
            .iter()
            .flat_map(|manifest| manifest.packages.iter().chain(&manifest.indexes))
            .map(|file| &file.path);
        let plain_indexes = mirror_state.releases.values().flat_map(|release| &release.plain_indexes);
        let needed: HashSet<&String> = needed.chain(of_others).chain(plain_indexes).collect();
        let mut garbage = Garbage::default();
        for manifest in manifests {
            mirror_state.superseded.entry(manifest.name.clone()).or_default().retain(|path, since| {
                let Some(&size) = sizes.get(path).filter(|_| !needed.contains(path)) else { return false };
                let waits = *since > now - self.grace;
                garbage.count(path.clone(), size, waits);
                waits
            });
        }
        garbage
    }

    fn publish(&self, manifests: &[Manifest], present: &BTreeMap<String, u64>) -> Result<()> {
        let storage = self.storage;
        if let Some(original) = self.original {
            replace_if_changed(storage, SETTINGS_PATH, &original.signed_settings)?;
            replace_if_changed(storage, "key.asc", original.settings.keys.as_bytes())?;
        }
        for state in manifests.iter().filter_map(|manifest| manifest.state.as_ref()) {
            replace_if_changed(storage, &state.publication.head_path(), &state.signed_head)?;
        }
        let mut changed = Vec::new();
        for manifest in manifests {
            for (folder, files) in &manifest.release_folders {
                let differs = |(name, bytes): &(String, Vec<u8>)| {
                    Ok(storage.read(&path::join(folder, name), &limits::INDEX)?.as_ref() != Some(bytes))
                };
                let indexes = manifest.plain_indexes.iter().filter(|(own, ..)| own == folder);
                let switch = Switch {
                    folder,
                    indexes: indexes.map(|(_, path, local)| (path.clone(), local.path.clone())).collect(),
                    files,
                    withdrawn: manifest.withdrawn.iter().filter(|path| present.contains_key(*path)).cloned().collect(),
                };
                let differs = files.iter().map(differs).collect::<Result<Vec<bool>>>()?.contains(&true);
                if differs || !switch.indexes.is_empty() || !switch.withdrawn.is_empty() {
                    changed.push(switch);
                }
            }
        }
        storage.switch(&changed)?;
        manifests.iter().flat_map(|manifest| &manifest.tags).try_for_each(|steps| write_tags(storage, steps))?;

        let Some(original) = self.original else { return Ok(()) };
        let copy = Repository::with_settings(storage, original.settings.clone())?;
        let (base_url, site_settings) = Site.base_url(storage, &copy, self.base_url)?;
        site_settings.map_or(Ok(()), |json| storage.replace(SITE_PATH, &json))?;
        for PublicationState { publication, digest, snapshot, .. } in
            manifests.iter().filter_map(|manifest| manifest.state.as_ref())
        {
            let is_marked =
                copy.marker(publication)?.is_some_and(|marker| marker.is_for(*digest, &copy.settings, &base_url));
            if !is_marked || !Site.missing(&copy, publication, snapshot)?.is_empty() {
                mark_published(&Site, storage, &copy, &base_url, publication, *digest, snapshot)?;
            }
        }
        Site.write_page(storage, &copy, &base_url)
    }
}
