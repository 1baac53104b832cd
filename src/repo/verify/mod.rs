//! Checks a repository as a client would meet it: signatures, hashes, dependencies and file conflicts.

mod conflicts;
mod dependencies;
mod files;
mod provenance;
mod state;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use dependencies::check as unmet_dependencies;
pub use files::installed_paths;

use super::catalog::Catalog;
use super::served::Served;
use super::snapshot::StoredShelf;
use super::{Area, Repository, Shelf, Snapshot};
use crate::model::{Digest, Error, Progress, Result, limits, wording};
use crate::sign::Keyring;
use crate::store::{Promised, Readable, transfers};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Kind {
    /// The signed state, an entry point or a key.
    #[serde(rename = "signature")]
    Signature,
    #[serde(rename = "index")]
    Index,
    #[serde(rename = "file")]
    File,
    #[serde(rename = "dependency")]
    Dependency,
    #[serde(rename = "conflict")]
    Conflict,
    #[serde(rename = "provenance")]
    Provenance,
    /// The history, or a command that was interrupted.
    #[serde(rename = "state")]
    State,
}

/// `--json` prints these field names.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub kind: Kind,
    pub message: String,
}

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Findings {
    #[serde(rename = "areas")]
    pub areas: Vec<String>,
    pub files: usize,
    pub bytes: u64,
    pub problems: BTreeSet<Problem>,
    /// What packages need that must come from the distro or another repository.
    pub outside: BTreeSet<String>,
    pub provenance: provenance::Coverage,
    /// What commands began and did not finish.
    pub interrupted: Vec<String>,
}

/// A shelf of the current state.
pub struct Stocked<'a> {
    pub area: &'a Area,
    pub snapshot: &'a Snapshot,
    pub name: &'a str,
    pub stored: &'a StoredShelf,
    pub shelf: Shelf,
}

impl Stocked<'_> {
    pub fn path(&self, in_shelf: &str) -> String {
        self.area.path(&format!("{}/{in_shelf}", self.name))
    }

    /// Equal for shelves that hold the same packages.
    pub fn likeness(&self) -> Digest {
        Digest::of_value(&(&self.stored.records, &self.stored.retired, &self.stored.held))
    }
}

impl Findings {
    /// Notes a failure, and goes on.
    pub fn note<T>(&mut self, kind: Kind, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.insert(Problem { kind, message: error.message.clone() })).ok()
    }

    fn check_files(&mut self, kind: Kind, place: &dyn Readable, files: &[Promised]) {
        for (file, result) in files.iter().zip(transfers(files, |file| file.check(place))) {
            self.note(kind, result);
            self.files += 1;
            self.bytes += file.size.unwrap_or(0);
        }
    }

    /// For a repository that another tool made.
    pub fn check_catalog(&mut self, catalog: &Catalog<'_>) {
        self.check_indexes(catalog);
        if let Some(files) = self.note(Kind::Index, catalog.files()) {
            self.check_files(Kind::File, catalog.place, &files);
        }
    }

    /// Each copy of an index that is there must be sound.
    fn check_indexes(&mut self, catalog: &Catalog<'_>) {
        let copies = catalog.indexes.iter().flat_map(|index| {
            index
                .by_hash
                .iter()
                .chain([&index.file.path])
                .map(|path| Promised { path: path.clone(), ..index.file.clone() })
        });
        let is_there = |file: &Promised| catalog.place.open(&file.path).map_or(true, |found| found.is_some());
        self.check_files(Kind::Index, catalog.place, &copies.filter(is_there).collect::<Vec<_>>());
    }

    pub fn check_repository(&mut self, repository: &Repository<'_>, shelves: &[Stocked<'_>], progress: &dyn Progress) {
        self.note(Kind::Signature, check_public_keys(repository));
        for of_area in shelves.chunk_by(|a, b| a.area == b.area) {
            let is_finished = self.note(Kind::Signature, repository.is_published(of_area[0].area)).unwrap_or(true);
            of_area.iter().for_each(|stocked| self.check_entry_points(repository, stocked, is_finished));
            provenance::check(self, repository, of_area);
        }
        let paths = files::check(self, repository, shelves, progress);
        let mut alike = BTreeMap::<Digest, Vec<&Stocked<'_>>>::new();
        shelves
            .iter()
            .filter(|stocked| stocked.shelf.kind.manager().is_some())
            .for_each(|stocked| alike.entry(stocked.likeness()).or_default().push(stocked));
        for group in alike.values() {
            let (shelf, names) =
                (&group[0].shelf, wording::some_of(group.iter().map(|stocked| stocked.area.path(stocked.name)), 3));
            let missing =
                dependencies::check(shelf, &mut self.outside).into_iter().map(|message| (Kind::Dependency, message));
            let shared = conflicts::check(shelf, &paths).into_iter().map(|message| (Kind::Conflict, message));
            self.problems.extend(
                missing.chain(shared).map(|(kind, message)| Problem { kind, message: format!("{names}: {message}") }),
            );
        }
    }

    fn check_entry_points(&mut self, repository: &Repository<'_>, stocked: &Stocked<'_>, is_finished: bool) {
        let (place, channel) = (repository.place, stocked.snapshot.channel);
        let indexes: Vec<Promised> = stocked.stored.index_files(channel, &stocked.area.path(stocked.name)).collect();
        self.check_files(Kind::Index, place, &indexes);
        self.check_files(Kind::Index, place, &stocked.shelf.companions(&stocked.area.path(stocked.name)));
        let Some(served) =
            self.note(Kind::Signature, Served::read(repository, stocked.area, channel, stocked.name, stocked.stored))
        else {
            return;
        };
        if served.is_current {
            self.check_files(Kind::Index, place, &served.plain_indexes());
        } else if is_finished {
            let message = format!(
                "the signed entry points of {} are missing, or are not those of snapshot {}",
                place.name_of(&stocked.area.path(stocked.name)),
                stocked.snapshot.id
            );
            self.problems.insert(Problem { kind: Kind::Index, message });
        } else if let Some(packages) = self.note(Kind::Index, served.packages()) {
            self.check_files(Kind::File, place, &packages);
        }
    }
}

/// New clients take their key from `key.asc`.
fn check_public_keys(repository: &Repository<'_>) -> Result<()> {
    let place = repository.place;
    // Its absence is among the checks of the state.
    let Some(bytes) = place.read("key.asc", &limits::KEY_FILE)? else { return Ok(()) };
    let offered = Keyring::parse(&bytes).map_err(|error| error.within(place.name_of("key.asc")))?;
    let are_known = offered.certificates().iter().all(|key| repository.keys.find(&key.fingerprint()).is_some());
    // A key with a damaged self-signature keeps its fingerprint, but checks nothing.
    let is_usable = offered.verify_cleartext(&repository.signed_settings).is_ok();
    match are_known && is_usable && offered.find(&repository.settings.signer).is_some() {
        true => Ok(()),
        false => {
            Err(Error::job(format!("{} does not hold the keys that sign the repository", place.name_of("key.asc"))))
        }
    }
}
