//! Files that a signed state names by their checksum: finding the lost ones, and putting sound copies in their place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::model::{Checksum, Digest, Progress, Result, unless_damaged};
use crate::repo::restore::{restore_indexes, unsound};
use crate::repo::{Area, Record, Repository, Snapshot};
use crate::store::{Promised, Readable, Site, Upload};

/// A package that no copy could be found of.
pub struct Lost {
    pub file: Promised,
    pub area: Area,
    pub record: Arc<Record>,
}

/// It needs no key. The caller holds the site's lock.
pub struct Mender<'a> {
    pub site: &'a dyn Site,
    /// What the site is a mirror of.
    pub upstreams: &'a [Box<dyn Readable>],
    pub progress: &'a dyn Progress,
    pub restored: Vec<String>,
}

impl Mender<'_> {
    /// Puts a local file in a lost one's place, if it is that file.
    pub fn put(&mut self, file: &Promised, local: &Path) -> Result<bool> {
        let fits = file.is_in(local)?;
        if fits {
            self.site.put(&[(file.path.clone(), Upload::Scratch(local.into()))])?;
            self.restored.push(file.path.clone());
        }
        Ok(fits)
    }

    /// From one of the site's `other_paths`, else from an upstream.
    fn restore(&mut self, file: &Promised, other_paths: impl IntoIterator<Item = String>) -> Result<bool> {
        let local = self.site.new_scratch_file(&format!("restored-{}", file.checksum))?;
        for path in other_paths {
            if unless_damaged(Promised { path, ..file.clone() }.fetch(self.site, &local))?.is_some() {
                return self.put(file, &local);
            }
        }
        for upstream in self.upstreams {
            match file.fetch(&**upstream, &local) {
                Ok(()) => return self.put(file, &local),
                Err(error) => self.progress.warn(&format!("upstream cannot supply {}: {error}", file.path)),
            }
        }
        Ok(false)
    }

    /// Reads each file. Returns the paths of those that stay lost.
    pub fn restore_files(&mut self, files: Vec<Promised>) -> Result<BTreeSet<String>> {
        self.progress.phase("repair", 0);
        let lost = unsound(self.site, files.clone())?;
        let mut left: BTreeSet<String> = lost.iter().map(|file| file.path.clone()).collect();
        let sound: BTreeMap<&Checksum, &String> =
            files.iter().filter(|file| !left.contains(&file.path)).map(|file| (&file.checksum, &file.path)).collect();
        for file in lost {
            if self.restore(&file, sound.get(&file.checksum).map(|path| path.to_string()))? {
                left.remove(&file.path);
            }
        }
        Ok(left)
    }

    /// The objects of an area's whole history. Areas with equal packages have equal objects.
    fn restore_objects(&mut self, repository: &Repository<'_>, area: &Area, head: Digest) -> Result<()> {
        let (mut next, mut seen) = (Some(head), BTreeSet::new());
        let mut restore = |digest: Digest| -> Result<bool> {
            let file = area.object(digest);
            let others = repository.areas().filter(|other| other != area).map(|other| other.object_path(digest));
            Ok(unless_damaged(file.check(self.site))?.is_some() || self.restore(&file, others)?)
        };
        while let Some(digest) = next.take() {
            if restore(digest)? {
                let snapshot = repository.snapshot(area, digest)?;
                snapshot
                    .objects()
                    .into_iter()
                    .filter(|object| seen.insert(*object))
                    .try_for_each(|object| restore(object).map(drop))?;
                next = snapshot.parent;
            }
        }
        Ok(())
    }

    /// The state's objects, then indexes and packages. Returns the packages that stay lost.
    pub fn restore_repository(&mut self, repository: &Repository<'_>) -> Result<Vec<Lost>> {
        let (mut files, mut packages) = (Vec::new(), Vec::new());
        for area in repository.areas() {
            if let Some(Some(head)) = unless_damaged(repository.head_digest(&area))? {
                self.restore_objects(repository, &area, head)?;
            }
        }
        for (area, (_, snapshot)) in repository.sound_heads(repository.areas())?.0 {
            for (name, stored) in &snapshot.shelves {
                let Some(shelf) = unless_damaged(repository.shelf(&area, stored))? else { continue };
                self.restored.extend(restore_indexes(self.site, repository, &area, &snapshot, name)?);
                packages.extend(shelf.files().into_iter().map(|(path, record)| Lost {
                    file: record.promised(area.path(&format!("{name}/{path}"))),
                    area: area.clone(),
                    record: record.clone(),
                }));
            }
            files.extend(Snapshot::indexes(&snapshot, &area));
        }
        files.extend(packages.iter().map(|package| package.file.clone()));
        let left = self.restore_files(files)?;
        packages.retain(|package| left.contains(&package.file.path));
        Ok(packages)
    }
}
