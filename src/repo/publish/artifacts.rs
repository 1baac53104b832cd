//! Adds a build's artifacts and provenance to a draft. A package that the repository has anywhere is not packed again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::draft::{Draft, cannot_make_again};
use super::images::scratch::ScratchBlobs;
use super::publisher::Publisher;
use crate::inspect::Identity;
use crate::model::{Context, Digest, Error, Format, Progress, Result, path};
use crate::pack::oci::{WrittenImages, write_images};
use crate::pack::rpm::saved_signature;
use crate::pack::{Artifact, Compressors, package_format, write_file};
use crate::plan::Plan;
use crate::provenance::{PROVENANCE_SUBREPO, ProvenanceDocument, PublishedFile, Run};
use crate::repo::index::index_format;
use crate::repo::state::{BuiltDetails, ImageBlob, IndexEntry, PackageRecord, Subrepo, SubrepoKind};
use crate::store::Upload;
use crate::sys::parallel::release_freed_memory;

pub struct Packer<'a> {
    pub plan: &'a Plan<'a>,
    pub publisher: &'a Publisher<'a>,
    pub compressors: &'a Compressors<'a>,
    pub progress: &'a dyn Progress,
}

pub struct Added<'g> {
    pub artifact: &'g Artifact,
    pub path: String,
    pub is_new: bool,
    /// The channel's record of it, if its file is lost.
    lost: Option<Arc<PackageRecord>>,
    fingerprint: Digest,
}

impl Added<'_> {
    fn needs_file(&self) -> bool {
        !self.is_image() && self.needs_adding()
    }

    fn needs_adding(&self) -> bool {
        self.is_new || self.lost.is_some()
    }

    fn is_image(&self) -> bool {
        self.artifact.package.format == Format::Image
    }
}

type PackedFiles = HashMap<Digest, (Arc<PackageRecord>, Upload)>;

impl Packer<'_> {
    pub fn add_artifacts<'g>(&self, draft: &mut Draft<'_>, artifacts: &'g [Artifact]) -> Result<Vec<Added<'g>>> {
        let mut added = Vec::new();
        for of_subrepo in artifacts.chunk_by(|a, b| a.subrepo == b.subrepo) {
            let subrepo = draft.open(&of_subrepo[0].subrepo, SubrepoKind::of(&of_subrepo[0]))?;
            if subrepo.kind.manager().is_some() {
                self.check_series(subrepo, of_subrepo)?;
                self.check_names(subrepo, of_subrepo)?;
            }
            for artifact in self.with_dependencies_met(subrepo, of_subrepo) {
                added.extend(self.check_artifact(draft, artifact)?);
            }
        }
        let mut files = self.published_copies(draft, &added)?;
        let unpacked = added.iter().filter(|item| item.needs_file() && !files.contains_key(&item.fingerprint));
        let unpacked: BTreeMap<Digest, &Added<'_>> = unpacked.map(|item| (item.fingerprint, item)).collect();
        self.progress.phase("pack", unpacked.len());
        files.extend(self.pack_all(unpacked.into_values())?);
        let blocked = added.chunk_by(|a, b| a.artifact.subrepo == b.artifact.subrepo).flat_map(|items| {
            let coming =
                items.iter().filter(|item| item.is_new && !item.is_image()).map(|item| &*files[&item.fingerprint].0);
            draft.subrepos[&items[0].artifact.subrepo].blocked_upgrades(coming)
        });
        blocked.collect::<BTreeSet<_>>().iter().for_each(|warning| self.progress.warn(warning));
        for item in added.iter_mut().filter(|item| item.needs_file()) {
            let (record, source) = files[&item.fingerprint].clone();
            let source = self.equal_tarball(draft, item.artifact, &record).unwrap_or(source);
            item.is_new = draft.add(&item.artifact.subrepo, record, source)?;
        }
        let images = added.iter_mut().filter(|item| item.is_image() && item.needs_adding());
        self.add_images(draft, images.collect())?;
        draft.check_system_paths().map(|()| added)
    }

    /// An image that any channel has keeps its record, and is written only for the blobs that are lost.
    fn add_images(&self, draft: &mut Draft<'_>, items: Vec<&mut Added<'_>>) -> Result<()> {
        let Some(name) = items.first().map(|item| &item.artifact.subrepo) else { return Ok(()) };
        let storage = self.publisher.storage;
        let (mut records, mut unwritten) = (HashMap::new(), Vec::new());
        for item in &items {
            let known = draft.in_every_channel(name).find_map(|(_, subrepo)| subrepo.get(&item.path));
            let has_all = |record: &Arc<PackageRecord>| {
                record.blobs().iter().try_fold(true, |all, blob| Ok::<_, Error>(all && draft.has_blob(name, blob)?))
            };
            if !known.map_or(Ok(false), has_all)? {
                unwritten.push(item);
            }
            records.extend(
                known.map(|record| (item.fingerprint, record.with_last_release(&record.identity.version).into())),
            );
        }

        self.progress.phase("pack images", unwritten.len());
        let packages = Vec::from_iter(unwritten.iter().map(|item| &item.artifact.package));
        let store = ScratchBlobs { storage, has: &|blob| draft.has_blob(name, blob) };
        let WrittenImages { images, files } = write_images(&packages, self.compressors, &store)?;
        for (item, image) in unwritten.into_iter().zip(images) {
            let file = storage.new_scratch_file(&format!("packed-{}", item.fingerprint))?;
            fs_err::write(&file, image.manifest)?;
            let record = self.record(item, &file)?;
            records.entry(item.fingerprint).or_insert(record);
            self.progress.tick();
        }

        let folder = draft.publication.path(name);
        let supply = |blob: &ImageBlob| {
            let file = files.get(&blob.sha256).cloned().map(Upload::Scratch);
            file.ok_or_else(|| cannot_make_again(storage, &blob.file_ref(&folder).path))
        };
        for item in items {
            item.is_new = draft.add_image(name, records[&item.fingerprint].clone(), supply)?;
        }
        Ok(())
    }

    /// Returns the documents' paths in the repository. A run that publishes nothing new has none.
    pub fn add_provenance(&self, draft: &mut Draft<'_>, run: &Run<'_>, added: &[Added<'_>]) -> Result<Vec<String>> {
        if !added.iter().any(|item| item.is_new) {
            return Ok(Vec::new());
        }
        draft.open(PROVENANCE_SUBREPO, SubrepoKind::Provenance)?;
        let files = added.iter().filter_map(|Added { artifact, path, .. }| {
            let sha256 = draft.subrepos[&artifact.subrepo].get(path)?.sha256;
            Some(PublishedFile { artifact, path: format!("{}/{path}", artifact.subrepo), sha256 })
        });
        let is_taken = |name: &str| {
            draft.in_every_channel(PROVENANCE_SUBREPO).any(|(_, subrepo)| subrepo.published_as(name).is_some())
        };
        let documents = run.documents(&files.collect::<Vec<_>>(), is_taken, self.publisher.signer)?;
        let add = |ProvenanceDocument { name, file_name, bytes }| {
            let (file, path) = (
                self.publisher.storage.new_scratch_file(&file_name)?,
                draft.publication.path(&format!("{PROVENANCE_SUBREPO}/{file_name}")),
            );
            fs_err::write(&file, &bytes)?;
            let identity =
                Identity { name, version: self.plan.version.native(), arch: "noarch".into(), ..Identity::default() };
            let record =
                PackageRecord::new(identity, file_name, Digest::of(&bytes), bytes.len() as u64, IndexEntry::Checksum);
            draft.add(PROVENANCE_SUBREPO, record.into(), Upload::Scratch(file)).map(|_| path)
        };
        documents.into_iter().map(add).collect()
    }

    /// Any set of series must install together, so two may not put one recipe's files into one prefix.
    fn check_series(&self, subrepo: &Subrepo, artifacts: &[Artifact]) -> Result<()> {
        let (series, prefix) = (self.plan.version.product.series(), &self.plan.prefix);
        let clashes = |built: &&BuiltDetails| {
            built.series != series
                && built.prefix == *prefix
                && built.product == self.plan.matrix.name
                && !built.is_meta
                && artifacts.iter().any(|artifact| artifact.recipe == built.recipe)
        };
        match subrepo.records().iter().filter_map(|record| record.built.as_ref()).find(clashes) {
            Some(built) => Err(Error::input(format!(
                "series {} is published with the same prefix, {prefix}, so {series} could not be installed beside it",
                built.series
            ))
            .help(
                "put {{ series }} into `prefix` under [product], or retire the other series with `rockpkg repo remove`",
            )),
            None => Ok(()),
        }
    }

    /// `lz4` of series 1.0 and `lz` of series 41.0 can have one name, and clients would take one for the other's upgrade.
    fn check_names(&self, subrepo: &Subrepo, artifacts: &[Artifact]) -> Result<()> {
        let series = self.plan.version.product.series();
        let recipes: HashMap<&String, &String> =
            artifacts.iter().filter_map(|artifact| Some((&artifact.package.name, artifact.recipe.as_ref()?))).collect();
        let clash = |record: &Arc<PackageRecord>| {
            let (name, built) = (&record.identity.name, record.built.as_ref()?);
            let (ours, theirs) = (*recipes.get(name)?, built.recipe.as_ref()?);
            (built.series != series && ours != theirs).then(|| {
                format!(
                    "the recipe `{ours}` makes {name}, which is published for `{theirs}` of series {}",
                    built.series
                )
            })
        };
        subrepo.records().iter().find_map(clash).map_or(Ok(()), |message| {
            Err(Error::input(message).help("rename the recipe, or set other `package-names` under [product]"))
        })
    }

    /// Leaves out each package with an exact dependency that is neither among the artifacts nor in the subrepo, and
    /// its debug package.
    fn with_dependencies_met<'g>(&self, subrepo: &Subrepo, artifacts: &'g [Artifact]) -> Vec<&'g Artifact> {
        let present = subrepo.records().iter().map(|record| (&record.identity.name, &record.identity.version));
        let present: HashSet<(&String, &String)> = present.collect();
        let mut kept: Vec<&Artifact> = artifacts.iter().collect();
        loop {
            let (names, before) =
                (kept.iter().map(|artifact| &artifact.package.name).collect::<HashSet<_>>(), kept.len());
            kept.retain(|artifact| {
                let described = artifact.package.debug.iter().map(|debug| &debug.of);
                artifact
                    .package
                    .exact_depends
                    .iter()
                    .chain(described)
                    .all(|name| names.contains(name) || present.contains(&(name, &artifact.package.pin(name))))
            });
            if kept.len() == before {
                return kept;
            }
        }
    }

    fn check_artifact<'g>(&self, draft: &mut Draft<'_>, artifact: &'g Artifact) -> Result<Option<Added<'g>>> {
        let (path, fingerprint) = (artifact.path(self.plan.matrix), artifact.package.fingerprint());
        let is_new = draft.subrepos[&artifact.subrepo].get(&path).is_none();
        let lost = draft
            .has_lost(&artifact.subrepo, &path)?
            .then(|| draft.subrepos[&artifact.subrepo].get(&path).cloned())
            .flatten();
        let Err(refusal) = draft.check_unchanged(&artifact.subrepo, &path, None, Some(fingerprint)) else {
            return Ok(Some(Added { artifact, path, is_new, lost, fingerprint }));
        };
        if !artifact.is_for_every_target {
            return Err(refusal);
        }
        // The matrix has gained a target, which joins this package from the next release on.
        let published =
            draft.in_every_channel(&artifact.subrepo).find_map(|(_, subrepo)| subrepo.get(&path)?.built.as_ref());
        let package = &artifact.package;
        let is_outdated =
            |(name, pin): (&String, &String)| package.exact_depends.contains(name) && package.pin(name) != *pin;
        // A target that an earlier run of this version kept has changed since.
        if published.is_some_and(|built| built.older_pins.iter().any(is_outdated)) {
            return Err(refusal);
        }
        Ok(published.map(|built| Added { artifact, path, is_new, lost: None, fingerprint: built.fingerprint }))
    }

    /// Files that another distro or channel has already, and that are linked instead of packed.
    fn published_copies(&self, draft: &mut Draft<'_>, added: &[Added<'_>]) -> Result<PackedFiles> {
        let new: HashMap<Digest, &str> =
            added.iter().filter(|item| item.needs_file()).map(|item| (item.fingerprint, item.path.as_str())).collect();
        for distro in self.plan.matrix.distros.iter().filter(|_| !new.is_empty()) {
            if let Some(kind) = draft.kind_of(&distro.id) {
                draft.open(&distro.id, kind)?;
            }
        }
        let mut files = PackedFiles::new();
        for name in draft.subrepos.keys() {
            for (publication, subrepo) in draft.in_every_channel(name) {
                for (fingerprint, path) in &new {
                    let copy = publication.path(&format!("{name}/{path}"));
                    if let Some(record) = subrepo.get(path).filter(|record| record.fingerprint() == Some(*fingerprint))
                        && !files.contains_key(fingerprint)
                        && self.is_there(&copy, record.size)?
                    {
                        let record = record.with_last_release(&record.identity.version);
                        files.insert(*fingerprint, (record.into(), Upload::Published(copy)));
                    }
                }
            }
        }
        Ok(files)
    }

    /// A bucket's objects appear whole, and are not asked for their size.
    fn is_there(&self, path: &str, size: u64) -> Result<bool> {
        match self.publisher.storage.local_path(path) {
            Some(local) => Ok(local.metadata().is_ok_and(|file| file.len() == size)),
            None => Ok(self.publisher.storage.open(path)?.is_some()),
        }
    }

    /// Another target's tarball with the same bytes, which an earlier run published. A bucket has no links.
    fn equal_tarball(&self, draft: &Draft<'_>, artifact: &Artifact, record: &PackageRecord) -> Option<Upload> {
        if artifact.package.format != Format::Tarball || draft.sources.contains_key(&record.sha256) {
            return None;
        }
        let (name, storage) = (&artifact.subrepo, self.publisher.storage);
        let equal = draft.subrepos[name].records().iter().filter(|other| other.sha256 == record.sha256);
        let mut paths = equal.map(|other| draft.publication.path(&format!("{name}/{}", other.path)));
        let is_intact = |path: &String| record.file_ref(path.clone()).check(storage).is_ok();
        paths.find(|path| storage.local_path(path).is_some() && is_intact(path)).map(Upload::Published)
    }

    /// Packages with the same bytes are written once. One with very many files keeps all cores busy by itself, and two
    /// such at once would double the memory.
    fn pack_all<'i>(&self, items: impl Iterator<Item = &'i Added<'i>>) -> Result<PackedFiles> {
        let mut by_bytes = BTreeMap::<Digest, Vec<&Added<'_>>>::new();
        for item in items {
            let package = &item.artifact.package;
            by_bytes.entry(package_format(package.format).bytes_key(package)).or_default().push(item);
        }
        let has_many_files = |equal: &Vec<&Added<'_>>| equal[0].artifact.package.files.is_long();
        let pack = |equal: Vec<&Added<'_>>| -> Result<Vec<_>> {
            let file = self.write(equal[0]).context(|| path::name(&equal[0].path))?;
            if has_many_files(&equal) {
                release_freed_memory();
            }
            let record = |item: &&Added<'_>| {
                let record = self.record(item, &file).context(|| path::name(&item.path))?;
                Ok((item.fingerprint, (record, Upload::Scratch(file.clone()))))
            };
            equal.iter().map(record).collect()
        };
        let (many, few): (Vec<_>, Vec<_>) = by_bytes.into_values().partition(has_many_files);
        let mut packed = few.into_par_iter().with_max_len(1).map(pack).collect::<Result<Vec<_>>>()?;
        for equal in many {
            release_freed_memory();
            packed.push(pack(equal)?);
        }
        Ok(packed.into_iter().flatten().collect())
    }

    fn write(&self, item: &Added<'_>) -> Result<PathBuf> {
        let package = &item.artifact.package;
        let file = self.publisher.storage.new_scratch_file(&format!("packed-{}", item.fingerprint))?;
        write_file(&file, package, self.compressors.of(package.format), Some(self.publisher.signer))?;
        item.lost.iter().try_for_each(|published| published.sign_as_before(&file))?;
        Ok(file)
    }

    fn record(&self, item: &Added<'_>, file: &Path) -> Result<Arc<PackageRecord>> {
        let (artifact, package) = (item.artifact, &item.artifact.package);
        let record = index_format(SubrepoKind::of(artifact)).record(file, package, &item.path)?;
        let system_files = package.system.iter().filter(|entry| !entry.is_folder());
        let built = BuiltDetails {
            fingerprint: item.fingerprint,
            product: self.plan.matrix.name.clone(),
            series: self.plan.version.product.series(),
            prefix: package.prefix.clone(),
            summary: package.about.summary.clone(),
            recipe: artifact.recipe.clone(),
            target: artifact.target,
            is_meta: artifact.is_meta,
            recipe_version: package.about.recipe_version.clone(),
            system_paths: system_files.map(|entry| format!("/{}", entry.path)).collect(),
            rpm_signature: (package.format == Format::Rpm).then(|| saved_signature(file)).transpose()?,
            debug: package.debug.clone(),
            takeover: package.takeover.clone(),
            excluded: package.excluded(),
            older_pins: package.older_pins.clone(),
            kept_until: None,
        };
        self.progress.tick();
        Ok(PackageRecord { built: Some(built), ..record }.into())
    }
}
