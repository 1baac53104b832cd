//! Makes a place an exact copy of another's repository, with that one's signatures.
//!
//! It follows the order of a publish: packages, indexes, and only when all is there the entry points.

mod edition;
mod ledger;
mod transfer;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

pub use edition::{Edition, Lineage, lineage};
pub use ledger::{Ledger, Mirrored};
pub use transfer::{Moved, Transfer};

use self::edition::State;
use super::settings::{SETTINGS_PATH, SITE_PATH};
use super::site::{self, complete, replace_if_changed};
use super::{Garbage, Repository};
use crate::model::{Error, Result, limits};
use crate::store::{Promised, Site, headers};

/// The caller holds the site's lock. `original` is the source, if it is a rockpkg repository.
pub struct Copier<'a> {
    pub site: &'a dyn Site,
    pub original: Option<&'a Repository<'a>>,
    pub base_url: Option<&'a str>,
    pub grace: Duration,
    pub dry_run: bool,
}

impl Copier<'_> {
    pub fn copy(
        &self,
        editions: &[Edition],
        mut transfer: Transfer<'_>,
        ledger: &mut Ledger,
    ) -> Result<(Moved, Garbage)> {
        let all = |part: fn(&Edition) -> &Vec<Promised>| editions.iter().flat_map(part).cloned().collect::<Vec<_>>();
        let (packages, indexes, before) =
            (all(|edition| &edition.packages), all(|edition| &edition.indexes), all(|edition| &edition.before));
        transfer.know(&before, self.dry_run)?;
        self.refuse_others_files(&packages, &before, &transfer.present, ledger)?;
        for edition in editions {
            ledger.unsettled.entry(edition.name.clone()).or_default().extend(edition.changing_paths());
        }
        if !self.dry_run && ledger.unsettled.values().any(|paths| !paths.is_empty()) {
            ledger.save(self.site)?;
        }
        editions
            .iter()
            .flat_map(|edition| &edition.fetched)
            .try_for_each(|(checksum, bytes)| transfer.offer(checksum, bytes))?;
        transfer.bring(&packages)?;
        transfer.bring(&indexes)?;
        let sizes = transfer.present.clone();
        let moved = transfer.finish()?;

        let now = Timestamp::now();
        for edition in editions {
            let gone = ledger.unsettled.remove(&edition.name).into_iter().flatten().map(|path| (path, now));
            ledger.superseded.entry(edition.name.clone()).or_default().extend(gone);
            if self.original.is_none() {
                let files = edition
                    .packages
                    .iter()
                    .chain(&edition.indexes)
                    .map(|file| (file.path.clone(), file.checksum.clone()));
                ledger.mirrored.insert(edition.name.clone(), Mirrored { date: edition.date, files: files.collect() });
            }
        }
        let mut garbage = self.expire(editions, ledger, &sizes, now);
        for name in self.original.iter().flat_map(|original| &original.settings.deleted_snapshots) {
            garbage.add_named(self.site, name)?;
        }
        if !self.dry_run {
            self.switch(editions)?;
            self.site.remove(&garbage.deleted_files)?;
            ledger.save(self.site)?;
        }
        Ok((moved, garbage))
    }

    /// An index may list any path. A file that we did not put there is replaced only if it is a package.
    fn refuse_others_files(
        &self,
        listed: &[Promised],
        before: &[Promised],
        present: &BTreeMap<String, u64>,
        ledger: &Ledger,
    ) -> Result<()> {
        if self.original.is_some() {
            return Ok(());
        }
        let of_ledger = ledger.mirrored.values().flat_map(|mirrored| mirrored.files.keys());
        let ours: HashSet<&String> = (before.iter().map(|file| &file.path).chain(of_ledger))
            .chain(ledger.unsettled.values().flatten())
            .chain(ledger.superseded.values().flat_map(BTreeMap::keys))
            .collect();
        let is_in_the_way = |file: &&Promised| {
            present.contains_key(&file.path)
                && !ours.contains(&file.path)
                && !headers::is_package(&file.path)
                && file.check(self.site).is_err()
        };
        listed.iter().find(is_in_the_way).map_or(Ok(()), |file| {
            Err(Error::input(format!(
                "upstream lists {}, which is here already with other content",
                self.site.name_of(&file.path)
            ))
            .help("move it away, or give the mirror a folder of its own with `--out`"))
        })
    }

    /// Takes out of the ledger what is needed again, and what has waited long enough.
    fn expire(
        &self,
        editions: &[Edition],
        ledger: &mut Ledger,
        sizes: &BTreeMap<String, u64>,
        now: Timestamp,
    ) -> Garbage {
        // Suites share one pool.
        let of_others = ledger.mirrored.values().flat_map(|mirrored| mirrored.files.keys());
        let needed =
            editions.iter().flat_map(|edition| edition.packages.iter().chain(&edition.indexes)).map(|file| &file.path);
        let needed: HashSet<&String> = needed.chain(of_others).collect();
        let mut garbage = Garbage::default();
        for edition in editions {
            ledger.superseded.entry(edition.name.clone()).or_default().retain(|path, since| {
                let Some(&size) = sizes.get(path).filter(|_| !needed.contains(path)) else { return false };
                let waits = *since > now - self.grace;
                garbage.count(path.clone(), size, waits);
                waits
            });
        }
        garbage
    }

    fn switch(&self, editions: &[Edition]) -> Result<()> {
        let site = self.site;
        if let Some(original) = self.original {
            replace_if_changed(site, SETTINGS_PATH, &original.signed_settings)?;
            replace_if_changed(site, "key.asc", original.settings.keys.as_bytes())?;
        }
        for state in editions.iter().filter_map(|edition| edition.state.as_ref()) {
            replace_if_changed(site, &state.area.head_path(), &state.signed_head)?;
        }
        let mut changed = Vec::new();
        for (folder, files) in editions.iter().flat_map(|edition| &edition.entry_points) {
            let differs = |(name, bytes): &(String, Vec<u8>)| {
                Ok(site.read(&crate::model::path::join(folder, name), &limits::INDEX)?.as_ref() != Some(bytes))
            };
            if files.iter().map(differs).collect::<Result<Vec<bool>>>()?.contains(&true) {
                changed.push((folder.clone(), files.clone()));
            }
        }
        site.switch(&changed)?;
        site.remove(&editions.iter().flat_map(|edition| edition.withdrawn.clone()).collect::<Vec<_>>())?;

        let Some(original) = self.original else { return Ok(()) };
        let copy = Repository::with_settings(site, original.settings.clone())?;
        let (base_url, site_settings) = site::base_url(site, &copy, self.base_url)?;
        site_settings.map_or(Ok(()), |json| site.replace(SITE_PATH, &json))?;
        for State { area, digest, snapshot, .. } in editions.iter().filter_map(|edition| edition.state.as_ref()) {
            let is_marked = copy.marker(area)?.is_some_and(|marker| marker.is_for(*digest, &copy.settings, &base_url));
            if !is_marked || !site::missing_files(&copy, area, snapshot)?.is_empty() {
                complete(site, &copy, &base_url, area, *digest, snapshot)?;
            }
        }
        Ok(())
    }
}
