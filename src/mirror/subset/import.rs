//! Fetches packages, and makes the records under which a part publishes them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::upstream::{Candidate, UpstreamSubrepo};
use crate::mirror::images::ImageImporter;
use crate::mirror::report::UpstreamPackage;
use crate::mirror::transfer::{Transfer, Transferred};
use crate::model::{Checksum, Context, Result};
use crate::repo::{Draft, PackageRecord, Publisher, SubrepoKind};
use crate::store::Upload;
use crate::sys::parallel::map_concurrently;

pub struct Importer<'a> {
    publisher: &'a Publisher<'a>,
    transfer: Transfer<'a>,
    dry_run: bool,
    /// The imported packages by the source's checksum, since distros share them. A dry run has no records.
    imported: HashMap<Checksum, Option<(Arc<PackageRecord>, Upload)>>,
    images: ImageImporter,
    pub moved: Transferred,
    pub unfetched: Vec<UpstreamPackage>,
}

impl<'a> Importer<'a> {
    pub fn new(publisher: &'a Publisher<'a>, transfer: Transfer<'a>, dry_run: bool) -> Self {
        let images = ImageImporter::new(dry_run);
        Self {
            publisher,
            transfer,
            dry_run,
            imported: HashMap::new(),
            images,
            moved: Transferred::default(),
            unfetched: Vec::new(),
        }
    }

    /// An image's blobs are fetched as it is added.
    pub fn fetch(&mut self, kind: SubrepoKind, wanted: &[&Candidate]) -> Result<()> {
        let new =
            wanted.iter().filter(|package| !kind.has_images() && !self.imported.contains_key(&package.file.checksum));
        let new: BTreeMap<&Checksum, &Candidate> = new.map(|&package| (&package.file.checksum, package)).collect();
        let new = Vec::from_iter(new.into_values());
        new.iter().for_each(|package| self.moved.count(Some(package.file.size.unwrap_or(0))));
        if self.dry_run {
            self.imported.extend(new.iter().map(|package| (package.file.checksum.clone(), None)));
            return Ok(());
        }
        let fetched = map_concurrently(&new, |package| self.transfer.fetch(&package.file));
        let fetched = fetched.into_iter().collect::<Result<Vec<_>>>()?;
        let take = |(package, local): (&&Candidate, PathBuf)| {
            let known = package.record.as_ref();
            let imported = match kind.manager() {
                // We sign the index, so a deb's or rpm's entry is read from the package, not taken from upstream.
                Some(manager) => {
                    let name = format!("taken-{}", package.file.checksum);
                    let (record, source) =
                        self.publisher.import(&local, manager.format(), &name).context(|| &package.file.path)?;
                    let built = known.and_then(|known| known.built.clone());
                    let is_mirrored = known.is_none_or(|known| known.is_mirrored);
                    (PackageRecord { built, is_mirrored, ..record }.into(), source)
                }
                None => (known.expect("only a rockpkg upstream has portable formats").clone(), Upload::Scratch(local)),
            };
            Ok((package.file.checksum.clone(), Some(imported)))
        };
        let imported = new.par_iter().zip(fetched).map(take).collect::<Result<Vec<_>>>()?;
        self.imported.extend(imported);
        Ok(())
    }

    /// What is known of a package: from a rockpkg source's state, or from its file if that was fetched.
    pub fn record<'r>(&'r self, package: &'r Candidate) -> Option<&'r PackageRecord> {
        let imported = || Some(&*self.imported.get(&package.file.checksum)?.as_ref()?.0);
        package.record.as_deref().or_else(imported)
    }

    /// The packages must have been fetched.
    pub fn add(&mut self, draft: &mut Draft<'_>, upstream: &UpstreamSubrepo<'_>, wanted: &[&Candidate]) -> Result<()> {
        if upstream.kind.has_images() {
            let records = Vec::from_iter(wanted.iter().filter_map(|package| package.record.as_ref()));
            return self.images.add(&self.transfer, draft, &upstream.distro, &records, &mut self.moved);
        }
        for package in wanted {
            match self.imported[&package.file.checksum].clone() {
                Some((record, source)) => drop(draft.add(&upstream.distro, record, source)?),
                None => self.unfetched.push(upstream.reported(package)),
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.transfer.finish().map(drop)
    }
}
