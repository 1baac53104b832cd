//! Finds the lost files that a signed state lists by checksum, and puts intact copies in their place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::model::{Checksum, Digest, Error, Progress, Result, unless_damaged};
use crate::repo::{PackageRecord, Publication, Repository, damaged_files, restore_indexes};
use crate::store::{FileRef, Storage, Upload, WritableStorage};

/// A package or blob that no copy could be found of.
pub struct Lost {
    pub file: FileRef,
    pub publication: Publication,
    pub record: Arc<PackageRecord>,
}

/// Restores files without a key. The caller holds the repository's lock.
pub struct Restorer<'a> {
    pub storage: &'a dyn WritableStorage,
    /// The repositories that this one mirrors.
    pub upstreams: &'a [Box<dyn Storage>],
    pub progress: &'a dyn Progress,
    pub restored: Vec<String>,
}

pub(super) fn warn_unsupplied(progress: &dyn Progress, upstream: &dyn Storage, what: &str, error: Error) {
    let error = upstream.refusal().unwrap_or(error);
    let help = error.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
    progress.warn(&format!("upstream cannot supply {what}: {error}{help}"));
}

impl Restorer<'_> {
    /// Puts a local file in a lost one's place, if it is that file.
    pub fn put(&mut self, file: &FileRef, local: &Path) -> Result<bool> {
        let fits = file.is_in(local)?;
        if fits {
            self.storage.put(&[(file.path.clone(), Upload::Scratch(local.into()))])?;
            self.restored.push(file.path.clone());
        }
        Ok(fits)
    }

    /// Restores a file from one of `other_paths` in this repository, or else from an upstream.
    fn restore(&mut self, file: &FileRef, other_paths: impl IntoIterator<Item = String>) -> Result<bool> {
        let local = self.storage.new_scratch_file(&format!("restored-{}", file.checksum))?;
        for path in other_paths {
            if unless_damaged(FileRef { path, ..file.clone() }.fetch(self.storage, &local))?.is_some() {
                return self.put(file, &local);
            }
        }
        for upstream in self.upstreams {
            match file.fetch(&**upstream, &local) {
                Ok(()) => return self.put(file, &local),
                Err(error) => warn_unsupplied(self.progress, &**upstream, &file.path, error),
            }
        }
        Ok(false)
    }

    /// Reads each file. Returns the paths of those that stay lost.
    pub fn restore_files(&mut self, files: Vec<FileRef>) -> Result<BTreeSet<String>> {
        self.progress.phase("repair", 0);
        let lost = damaged_files(self.storage, files.clone())?;
        let mut left: BTreeSet<String> = lost.iter().map(|file| file.path.clone()).collect();
        let intact: BTreeMap<&Checksum, &String> =
            files.iter().filter(|file| !left.contains(&file.path)).map(|file| (&file.checksum, &file.path)).collect();
        for file in lost {
            if self.restore(&file, intact.get(&file.checksum).map(|path| path.to_string()))? {
                left.remove(&file.path);
            }
        }
        Ok(left)
    }

    /// Restores the objects of a publication's whole history. Publications with equal packages have equal objects.
    fn restore_objects(&mut self, repository: &Repository<'_>, publication: &Publication, head: Digest) -> Result<()> {
        let (mut next, mut seen, mut expired) = (Some(head), BTreeSet::new(), None);
        let mut restore = |digest: Digest| -> Result<bool> {
            let file = publication.object(digest);
            let others =
                repository.publications().filter(|other| other != publication).map(|other| other.object_path(digest));
            Ok(unless_damaged(file.check(self.storage))?.is_some() || self.restore(&file, others)?)
        };
        while let Some(digest) = next.take() {
            if restore(digest)? {
                let snapshot = repository.snapshot(publication, digest)?;
                let has_expired = expired.get_or_insert_with(|| snapshot.expired.clone()).contains(snapshot.id);
                snapshot
                    .objects()
                    .into_iter()
                    .filter(|object| !has_expired && seen.insert(*object))
                    .try_for_each(|object| restore(object).map(drop))?;
                next = snapshot.parent;
            }
        }
        Ok(())
    }

    /// Restores the state's objects, then indexes and packages. Returns the packages that stay lost.
    pub fn restore_repository(&mut self, repository: &Repository<'_>) -> Result<Vec<Lost>> {
        let (mut files, mut packages) = (Vec::new(), Vec::new());
        for publication in repository.publications() {
            if let Some(Some(head)) = unless_damaged(repository.head_digest(&publication))? {
                self.restore_objects(repository, &publication, head)?;
            }
        }
        for (publication, (_, snapshot)) in repository.readable_heads(repository.publications())?.0 {
            for (name, stored) in &snapshot.subrepos {
                let Some(subrepo) = unless_damaged(repository.subrepo(&publication, stored))? else { continue };
                self.restored.extend(restore_indexes(self.storage, repository, &publication, &snapshot, name)?);
                packages.extend(subrepo.files().into_iter().map(|file| Lost {
                    file: file.file_ref(&publication.path(name)),
                    publication: publication.clone(),
                    record: file.record.clone(),
                }));
            }
            files.extend(snapshot.indexes(&publication));
        }
        files.extend(packages.iter().map(|package| package.file.clone()));
        let left = self.restore_files(files)?;
        packages.retain(|package| left.contains(&package.file.path));
        Ok(packages)
    }
}
