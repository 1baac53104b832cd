//! Checks a repository as a client would meet it: signatures, hashes, dependencies and file conflicts.

use std::collections::BTreeMap;

use super::findings::{Findings, Problem, ProblemKind};
use super::{conflicts, files, provenance};
use crate::model::{Digest, Error, Progress, Result, limits, wording};
use crate::repo::index::ServedSubrepo;
use crate::repo::{RepoMetadata, Repository, unmet_dependencies};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};
use crate::sys::parallel::map_concurrently;
use crate::verify::published::PublishedSubrepo;

impl Findings {
    fn check_files(&mut self, kind: ProblemKind, storage: &dyn Storage, files: &[FileRef]) {
        for (file, result) in files.iter().zip(map_concurrently(files, |file| file.check(storage))) {
            self.note(kind, result);
            self.files += 1;
            self.bytes += file.size.unwrap_or(0);
        }
    }

    /// Checks a repository that another tool made.
    pub fn check_metadata(&mut self, metadata: &RepoMetadata<'_>) {
        self.check_indexes(metadata);
        if let Some(files) = self.note(ProblemKind::Index, metadata.files()) {
            self.check_files(ProblemKind::File, metadata.storage, &files);
        }
    }

    /// Each copy of an index that exists must match its checksum.
    fn check_indexes(&mut self, metadata: &RepoMetadata<'_>) {
        let copies = metadata
            .indexes
            .iter()
            .flat_map(|index| index.paths().map(|path| FileRef { path: path.clone(), ..index.file.clone() }));
        let is_there = |file: &FileRef| metadata.storage.open(&file.path).map_or(true, |found| found.is_some());
        self.check_files(ProblemKind::Index, metadata.storage, &copies.filter(is_there).collect::<Vec<_>>());
    }

    pub fn check_repository(
        &mut self,
        repository: &Repository<'_>,
        subrepos: &[PublishedSubrepo<'_>],
        progress: &dyn Progress,
    ) {
        self.note(ProblemKind::Signature, check_public_keys(repository));
        for of_publication in subrepos.chunk_by(|a, b| a.publication == b.publication) {
            let is_finished = self
                .note(ProblemKind::Signature, repository.is_published(of_publication[0].publication))
                .unwrap_or(true);
            of_publication.iter().for_each(|published| self.check_release_files(repository, published, is_finished));
            provenance::check(self, repository, of_publication);
        }
        let paths = files::check(self, repository, subrepos, progress);
        let mut alike = BTreeMap::<Digest, Vec<&PublishedSubrepo<'_>>>::new();
        subrepos
            .iter()
            .filter(|published| published.subrepo.kind.manager().is_some())
            .for_each(|published| alike.entry(published.content_id()).or_default().push(published));
        for group in alike.values() {
            let (subrepo, names) = (
                &group[0].subrepo,
                wording::some_of(group.iter().map(|published| published.publication.path(published.name)), 3),
            );
            let missing = unmet_dependencies(subrepo, &mut self.outside)
                .into_iter()
                .map(|message| (ProblemKind::Dependency, message));
            let shared = conflicts::check(subrepo, &paths).into_iter().map(|message| (ProblemKind::Conflict, message));
            self.problems.extend(
                missing.chain(shared).map(|(kind, message)| Problem { kind, message: format!("{names}: {message}") }),
            );
        }
    }

    fn check_release_files(
        &mut self,
        repository: &Repository<'_>,
        published: &PublishedSubrepo<'_>,
        is_finished: bool,
    ) {
        let (storage, channel) = (repository.storage, published.snapshot.channel);
        let indexes: Vec<FileRef> =
            published.stored.index_files(channel, &published.publication.path(published.name)).collect();
        self.check_files(ProblemKind::Index, storage, &indexes);
        self.check_files(
            ProblemKind::Index,
            storage,
            &published.subrepo.sidecars(&published.publication.path(published.name)),
        );
        if is_finished {
            self.check_withdrawn_tags(storage, published);
        }
        let Some(served) = self.note(
            ProblemKind::Signature,
            ServedSubrepo::read(repository, published.publication, channel, published.name, published.stored),
        ) else {
            return;
        };
        if served.is_current {
            self.check_files(ProblemKind::Index, storage, &served.plain_indexes());
        } else if is_finished {
            let message = format!(
                "the signed release files of {} are missing, or are not those of snapshot {}{}{}",
                storage.name_of(&published.publication.path(published.name)),
                published.snapshot.id,
                if served.outdated.is_empty() { "" } else { ": " },
                wording::some_of(&served.outdated, 4)
            );
            self.problems.insert(Problem { kind: ProblemKind::Index, message });
        } else if let Some(packages) = self.note(ProblemKind::Index, served.packages()) {
            self.check_files(ProblemKind::File, storage, &packages);
        }
    }

    /// No list hides a tag from clients, so that of an image which left must be gone.
    fn check_withdrawn_tags(&mut self, storage: &dyn Storage, published: &PublishedSubrepo<'_>) {
        let check = |tag: &String| {
            let path = published.path(tag);
            storage.open(&path)?.map_or(Ok(()), |_| {
                Err(Error::job(format!("{} is still served, though its image was withdrawn", storage.name_of(&path))))
            })
        };
        for result in map_concurrently(&Vec::from_iter(published.subrepo.withdrawn_tags()), check) {
            self.note(ProblemKind::Index, result);
        }
    }
}

/// New clients take their key from `key.asc`.
fn check_public_keys(repository: &Repository<'_>) -> Result<()> {
    let storage = repository.storage;
    // `check_state` reports a missing file.
    let Some(bytes) = storage.read("key.asc", &limits::KEY_FILE)? else { return Ok(()) };
    let offered = Keyring::parse(&bytes).map_err(|error| error.within(storage.name_of("key.asc")))?;
    let are_known = offered.certificates().iter().all(|key| repository.keys.find(&key.fingerprint()).is_some());
    // A key with a damaged self-signature keeps its fingerprint, but checks nothing.
    let is_usable = offered.verify_cleartext(&repository.signed_settings).is_ok();
    match are_known && is_usable && offered.find(&repository.settings.signer).is_some() {
        true => Ok(()),
        false => {
            Err(Error::job(format!("{} does not hold the keys that sign the repository", storage.name_of("key.asc"))))
        }
    }
}
