//! All that stands behind one signature at the source: a channel, an apt suite, or an rpm-md folder.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::Ledger;
use crate::model::{Checksum, Digest, Error, Format, Result, limits, path, unless_damaged};
use crate::repo::catalog::Catalog;
use crate::repo::index::EntryPoints;
use crate::repo::{Area, Repository, Served, Snapshot};
use crate::store::{Promised, Readable, transfers};

pub struct Edition {
    pub name: String,
    pub date: Timestamp,
    pub packages: Vec<Promised>,
    pub(super) indexes: Vec<Promised>,
    /// Indexes that were read already.
    pub(super) fetched: Vec<(Checksum, Vec<u8>)>,
    pub(super) entry_points: EntryPoints,
    /// Entry points that the source no longer has, and that clients would prefer to the new ones.
    pub(super) withdrawn: Vec<String>,
    /// The files of the edition that the copy has now.
    pub(super) before: Vec<Promised>,
    pub(super) state: Option<State>,
}

pub(super) struct State {
    pub area: Area,
    pub digest: Digest,
    pub snapshot: Snapshot,
    pub signed_head: Vec<u8>,
}

impl Edition {
    pub fn of_catalog(catalog: &Catalog<'_>, ledger: &Ledger) -> Result<Self> {
        let (mut indexes, mut fetched, mut entry_files) = (Vec::new(), Vec::new(), Vec::new());
        let (lead, packages) = (path::join(&catalog.folder, ""), catalog.files()?);
        for (index, bytes) in catalog.indexes.iter().zip(transfers(&catalog.indexes, |index| catalog.read(index))) {
            let Some(bytes) = bytes? else {
                if catalog.format == Format::Rpm {
                    return Err(Error::job(format!("{} is missing", catalog.place.name_of(&index.file.path))));
                }
                continue;
            };
            indexes.extend(index.by_hash.clone().map(|path| Promised { path, ..index.file.clone() }));
            // An index whose name does not change with its content must change together with the entry point.
            match index.file.path.strip_prefix(&lead).filter(|name| !name.contains(&index.file.checksum.to_string())) {
                Some(name) => entry_files.push((name.to_owned(), bytes.clone())),
                None => indexes.push(index.file.clone()),
            }
            fetched.push((index.file.checksum.clone(), bytes));
        }
        entry_files.extend(catalog.entry_files.iter().cloned());
        let is_withdrawn =
            |name: &&str| catalog.format == Format::Deb && entry_files.iter().all(|(kept, _)| kept != name);
        let withdrawn = ["InRelease", "Release.gpg", "Release"]
            .into_iter()
            .filter(is_withdrawn)
            .map(|name| format!("{lead}{name}"))
            .collect();
        let before = ledger.mirrored.get(&catalog.folder).into_iter().flat_map(|mirrored| &mirrored.files);
        Ok(Self {
            name: catalog.folder.clone(),
            date: catalog.date,
            packages,
            indexes,
            fetched,
            entry_points: vec![(catalog.folder.clone(), entry_files)],
            withdrawn,
            before: before
                .map(|(path, checksum)| Promised { path: path.clone(), size: None, checksum: checksum.clone() })
                .collect(),
            state: None,
        })
    }

    /// The paths that the copy has and this edition lacks, and the other way round.
    pub(super) fn changing_paths(&self) -> Vec<String> {
        let is_state =
            |path: &String| self.state.as_ref().is_some_and(|own| path.starts_with(&own.area.path("state/")));
        let old: BTreeSet<&String> = self.before.iter().map(|file| &file.path).collect();
        let new: BTreeSet<&String> = self.packages.iter().chain(&self.indexes).map(|file| &file.path).collect();
        // History is kept for ever.
        old.symmetric_difference(&new).filter(|path| !is_state(path)).map(|path| path.to_string()).collect()
    }

    /// The areas that a copy last published in the very state that the source has now, and those whose state it has lost.
    pub fn unchanged_areas(source: &Repository<'_>, site: &dyn Readable) -> Result<Vec<Self>> {
        let copy = Repository::with_settings(site, source.settings.clone())?;
        let mut editions = Vec::new();
        for (area, (digest, _)) in source.sound_heads(source.areas())?.0 {
            let marked = copy.marker(&area)?.map(|marker| marker.snapshot);
            let had = marked.or(unless_damaged(copy.head_digest(&area))?.flatten());
            if had == Some(digest) || had.is_none() && copy.once_served()?.contains(&area) {
                editions.push(Self::of_area(source, &area, Some(&copy))?);
            }
        }
        Ok(editions)
    }

    /// A source that is in mid-publish is read again, a few times.
    pub fn of_area(source: &Repository<'_>, area: &Area, copy: Option<&Repository<'_>>) -> Result<Self> {
        let again = |_| {
            std::thread::sleep(Duration::from_millis(700));
            Self::read_area(source, area, copy)
        };
        Self::read_area(source, area, copy).or_else(again).or_else(again)
    }

    fn read_area(source: &Repository<'_>, area: &Area, copy: Option<&Repository<'_>>) -> Result<Self> {
        let signed_head = source.place.read_required(&area.head_path(), &limits::ENTRY_POINT)?;
        let (digest, snapshot) = source.head_from_signed(area, &signed_head)?;
        let mut entry_points = Vec::new();
        for (name, stored) in &snapshot.shelves {
            let served = Served::read(source, area, snapshot.channel, name, stored)?;
            if !served.is_current {
                return Err(Error::job(format!(
                    "the entry points of {} are not those of its state",
                    source.place.name_of(&area.path(name))
                ))
                .help("it is being published, or its last publish was interrupted; try again later"));
            }
            entry_points.extend(served.entry_points);
            for catalog in served.catalogs.into_iter().filter(|catalog| catalog.format == Format::Deb) {
                let catalog = Catalog { nearer: copy.map(|copy| copy.place), ..catalog };
                for index in catalog.indexes.iter().filter(|index| index.name.ends_with(".gz")) {
                    let bytes = catalog
                        .read(index)?
                        .ok_or_else(|| Error::job(format!("{} is missing", source.place.name_of(&index.file.path))))?;
                    entry_points
                        .iter_mut()
                        .filter(|(folder, _)| *folder == catalog.folder)
                        .for_each(|(_, files)| files.insert(0, (index.name.clone(), bytes.clone())));
                }
            }
        }

        // What cannot be read of the copy counts as absent, so that each of its files is checked.
        let had = copy.map(|copy| unless_damaged(copy.head(area))).transpose()?.flatten().flatten();
        let mut before = Vec::new();
        if let Some(((_, old), copy)) = had.as_ref().zip(copy) {
            before =
                unless_damaged(copy.shelves(area, old))?.map(|shelves| old.files(area, &shelves)).unwrap_or_default();
        }
        let objects = history_to_copy(source, copy, area, digest, had.filter(|_| !before.is_empty()))?;
        Ok(Self {
            name: area.to_string(),
            date: snapshot.time,
            packages: Snapshot::packages(area, &source.shelves(area, &snapshot)?),
            indexes: snapshot
                .indexes(area)
                .into_iter()
                .chain(objects.into_iter().map(|digest| area.object(digest)))
                .collect(),
            fetched: Vec::new(),
            entry_points,
            withdrawn: Vec::new(),
            before,
            state: Some(State { area: area.clone(), digest, snapshot, signed_head }),
        })
    }
}

/// The objects that the copy may lack. A folder's whole history is looked through, since that costs
/// the source nothing. A bucket's is taken as whole up to the head that it `had`.
fn history_to_copy(
    source: &Repository<'_>,
    copy: Option<&Repository<'_>>,
    area: &Area,
    head: Digest,
    had: Option<(Digest, Snapshot)>,
) -> Result<BTreeSet<Digest>> {
    let folder = copy.filter(|copy| copy.place.local_path("").is_some());
    let had = had.filter(|_| folder.is_none());
    let (mut objects, mut next) = (BTreeSet::new(), Some(head));
    while let Some(digest) = next.filter(|digest| had.as_ref().is_none_or(|(old, _)| old != digest)) {
        let nearer = folder.and_then(|copy| copy.snapshot(area, digest).ok());
        let snapshot = nearer.map_or_else(|| source.snapshot(area, digest), Ok)?;
        objects.extend(snapshot.objects().into_iter().chain([digest]));
        next = snapshot.parent;
    }
    Ok(&objects - &had.map(|(_, old)| old.objects()).unwrap_or_default())
}

/// How a copy stands to its source.
#[derive(Clone, Copy, PartialEq)]
pub enum Lineage {
    /// It is as the source is or once was.
    Follows,
    /// It has something that the source never had: it is newer, or was published to.
    Differs,
    Unrelated,
}

pub fn lineage(source: &Repository<'_>, copy: &Repository<'_>, areas: &[Area]) -> Result<Lineage> {
    let (theirs, ours) = (&source.settings, &copy.settings);
    let rank = |signer: &String| source.keys.certificates().iter().position(|key| key.fingerprint() == *signer);
    if rank(&ours.signer).is_none() && copy.keys.find(&theirs.signer).is_none() {
        return Ok(Lineage::Unrelated);
    }
    let has_all_keys = copy.keys.certificates().iter().all(|key| source.keys.find(&key.fingerprint()).is_some());
    let mut follows = has_all_keys
        && rank(&ours.signer) <= rank(&theirs.signer)
        && ours.snapshots.iter().all(|name| theirs.has_given(name))
        && ours.deleted_snapshots.is_subset(&theirs.deleted_snapshots)
        && ours.origin == theirs.origin;
    for area in areas {
        // A damaged head says nothing of the copy's age, and is copied again.
        let Some((had, old)) = unless_damaged(copy.head(area))?.flatten() else { continue };
        let (digest, snapshot) = source.required_head(area)?;
        let same_age = source
            .ancestry(area, digest, snapshot)
            .find(|step| step.as_ref().map_or(true, |(_, earlier)| earlier.id <= old.id));
        follows &= same_age.transpose()?.is_some_and(|(digest, _)| digest == had);
    }
    Ok(if follows { Lineage::Follows } else { Lineage::Differs })
}
