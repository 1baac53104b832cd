//! What a shelf's entry points promise clients right now. After an interrupted publish, that is an earlier state.

use std::collections::BTreeSet;

use super::catalog::Catalog;
use super::index::EntryPoints;
use super::snapshot::StoredShelf;
use super::{Area, Repository, ShelfKind, checksums};
use crate::model::{Channel, Checksum, Context, Error, Result, limits};
use crate::store::{Promised, transfers};

pub struct Served<'a> {
    pub catalogs: Vec<Catalog<'a>>,
    /// What `SHA256SUMS` lists.
    downloads: Vec<Promised>,
    pub entry_points: EntryPoints,
    /// Whether they are those of the stored state.
    pub is_current: bool,
}

impl<'a> Served<'a> {
    /// Checks every signature on the way.
    pub fn read(
        repository: &Repository<'a>,
        area: &Area,
        channel: Channel,
        name: &str,
        stored: &StoredShelf,
    ) -> Result<Self> {
        let (place, keys, base) = (repository.place, Some(&repository.keys), area.path(name));
        let architectures: BTreeSet<&String> = stored.indexes.iter().map(|index| &index.arch).collect();
        let catalogs: Vec<Catalog<'_>> = match stored.kind {
            ShelfKind::Apt => Catalog::apt(place, &base, channel.name(), keys)?.into_iter().collect(),
            ShelfKind::Dnf | ShelfKind::Zypper => architectures
                .iter()
                .filter_map(|arch| Catalog::rpm_md(place, &format!("{base}/{arch}"), keys).transpose())
                .collect::<Result<_>>()?,
            ShelfKind::Tarball | ShelfKind::Pip => return Self::read_checksums(repository, area, name, stored),
        };
        let listed: BTreeSet<&Checksum> =
            catalogs.iter().flat_map(|catalog| &catalog.indexes).map(|index| &index.file.checksum).collect();
        let is_whole = |catalog: &Catalog<'_>| catalog.entry_files.len() == 3;
        let is_current = catalogs.iter().all(is_whole)
            && stored.indexes.iter().all(|index| listed.contains(&Checksum::from(index.sha256)));
        let entry_points =
            catalogs.iter().map(|catalog| (catalog.folder.clone(), catalog.entry_files.clone())).collect();
        Ok(Self { catalogs, downloads: Vec::new(), entry_points, is_current })
    }

    fn read_checksums(repository: &Repository<'a>, area: &Area, name: &str, stored: &StoredShelf) -> Result<Self> {
        let (place, folder) = (repository.place, area.path(name));
        let [sums_path, signature_path] =
            [checksums::SUMS, checksums::SIGNATURE].map(|file| format!("{folder}/{file}"));
        let Some(sums) = place.read(&sums_path, &limits::INDEX)? else {
            return Ok(Self {
                catalogs: Vec::new(),
                downloads: Vec::new(),
                entry_points: Vec::new(),
                is_current: false,
            });
        };
        let signature = place.read_required(&signature_path, &limits::ENTRY_POINT)?;
        repository.keys.verify_detached(&sums, &signature).context(|| place.name_of(&sums_path))?;
        let text = String::from_utf8_lossy(&sums).into_owned();
        let files = checksums::entry_files(&repository.shelf(area, stored)?, signature);
        let is_served = |(name, bytes): &(String, Vec<u8>)| {
            Ok(place.read(&format!("{folder}/{name}"), &limits::INDEX)?.as_ref() == Some(bytes))
        };
        let is_current = transfers(&files, is_served)
            .into_iter()
            .collect::<Result<Vec<bool>>>()?
            .into_iter()
            .all(|is_served| is_served);
        let download = |line: &str| {
            let (checksum, path) = line.split_once("  ").ok_or_else(|| Error::job("a line has no file name"))?;
            Promised::listed(&folder, path, None, checksum)
        };
        Ok(Self {
            catalogs: Vec::new(),
            downloads: text.lines().map(download).collect::<Result<_>>().context(|| place.name_of(&sums_path))?,
            is_current,
            entry_points: vec![(folder, files)],
        })
    }

    /// apt's indexes under their usual names, for tools that do not fetch by hash.
    pub fn plain_indexes(&self) -> Vec<Promised> {
        let indexes = self.catalogs.iter().flat_map(|catalog| &catalog.indexes);
        indexes
            .filter(|index| index.by_hash.is_some() && index.name.ends_with(".gz"))
            .map(|index| index.file.clone())
            .collect()
    }

    pub fn packages(&self) -> Result<Vec<Promised>> {
        let listed = self.catalogs.iter().map(Catalog::files).collect::<Result<Vec<_>>>()?;
        Ok([listed.concat(), self.downloads.clone()].concat())
    }
}
