//! Packs lost packages and blobs again from cached builds. A file is kept only if it has the published checksum.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::copies::{Lost, Restorer};
use crate::model::Result;
use crate::pack::oci::write_images;
use crate::pack::{Artifact, Compressors, write_file};
use crate::provenance::PROVENANCE_SUBREPO;
use crate::repo::{ImageBlob, PackageRecord, Repository, ScratchBlobs};

/// The values of `SOURCE_DATE_EPOCH` that the version's provenance records.
pub fn file_times(repository: &Repository<'_>, package: &Lost, version: &str) -> BTreeSet<Option<u32>> {
    let (publication, mut times) = (&package.publication, BTreeSet::new());
    let head = repository.head(publication).ok().flatten();
    let documents =
        head.and_then(|(_, snapshot)| repository.subrepo(publication, snapshot.subrepos.get(PROVENANCE_SUBREPO)?).ok());
    for record in
        documents.iter().flat_map(|subrepo| subrepo.statements()).filter(|record| record.identity.version == version)
    {
        let statement = repository.statement(&publication.path(&format!("{PROVENANCE_SUBREPO}/{}", record.path)));
        times.extend(statement.and_then(|statement| statement.parameters()).map(|asked| asked.source_date_epoch));
    }
    if times.is_empty() { [None].into() } else { times }
}

/// Every record of the lost packages' version in their publications, with its subrepo's name. A transitional deb follows
/// from the records of its successors.
pub fn records_beside(repository: &Repository<'_>, lost: &[&Lost]) -> Vec<(String, Arc<PackageRecord>)> {
    let mut found = Vec::new();
    for publication in lost.iter().map(|package| &package.publication).collect::<BTreeSet<_>>() {
        let head = repository.head(publication).ok().flatten();
        for (name, stored) in head.into_iter().flat_map(|(_, snapshot)| snapshot.subrepos) {
            let subrepo = repository.subrepo(publication, &stored).ok();
            let records = subrepo.iter().flat_map(|subrepo| subrepo.records());
            let beside = records.filter(|record| record.is_in_release(&lost[0].record.identity.version));
            found.extend(beside.map(|record| (name.clone(), record.clone())));
        }
    }
    found
}

/// The lost packages that `build` made of this product, by their version.
pub fn by_version<'a>(lost: &'a [Lost], product: &str) -> BTreeMap<&'a String, Vec<&'a Lost>> {
    let mut by_version = BTreeMap::<_, Vec<_>>::new();
    for package in lost.iter().filter(|lost| lost.record.built.as_ref().is_some_and(|built| built.product == product)) {
        by_version.entry(&package.record.identity.version).or_default().push(package);
    }
    by_version
}

impl Restorer<'_> {
    pub fn repack(&mut self, lost: &[&Lost], artifacts: &[Artifact], compressors: &Compressors<'_>) -> Result<()> {
        let (blobs, packages): (Vec<&Lost>, Vec<&Lost>) = lost.iter().partition(|lost| lost.record.image().is_some());
        for Lost { file, record, .. } in packages {
            let local = self.storage.scratch().join(format!("repacked-{}", record.sha256));
            if let Some(artifact) = artifact_of(record, artifacts).filter(|_| !local.exists()) {
                compressors.prepare([&artifact.package].into_iter(), self.progress)?;
                write_file(&local, &artifact.package, compressors.of(artifact.package.format), None)?;
                record.sign_as_before(&local)?;
            }
            self.put(file, &local)?;
        }
        self.write_blobs(&blobs, artifacts, compressors)
    }

    fn write_blobs(&mut self, lost: &[&Lost], artifacts: &[Artifact], compressors: &Compressors<'_>) -> Result<()> {
        let images = lost.iter().filter_map(|lost| artifact_of(&lost.record, artifacts));
        let images = BTreeMap::from_iter(images.map(|artifact| (&artifact.package.name, &artifact.package)));
        let images = Vec::from_iter(images.into_values());
        let has = |blob: &ImageBlob| Ok(lost.iter().all(|lost| lost.file.checksum != blob.sha256.into()));
        let written = write_images(&images, compressors, &ScratchBlobs { storage: self.storage, has: &has })?;
        for (digest, local) in written.files {
            for Lost { file, .. } in lost.iter().filter(|lost| lost.file.checksum == digest.into()) {
                self.put(file, &local)?;
            }
        }
        Ok(())
    }
}

fn artifact_of<'a>(record: &PackageRecord, artifacts: &'a [Artifact]) -> Option<&'a Artifact> {
    artifacts.iter().find(|artifact| {
        artifact.package.name == record.identity.name && Some(artifact.package.fingerprint()) == record.fingerprint()
    })
}
