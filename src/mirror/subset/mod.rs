//! Mirrors some packages with their dependencies, as a repository of the operator's own.
//!
//! Each run adds what it selects, and takes out only what this source gave earlier and has dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use crate::inspect::Identity;
use crate::mirror::images::ImageImporter;
use crate::mirror::report::Copied;
use crate::mirror::state::{MirrorState, Mirrored};
use crate::mirror::transfer::{Transfer, Transferred};
use crate::mirror::upstream::{MirrorOptions, Upstream};
use crate::model::{Channel, Checksum, Context, Error, Result, Target};
use crate::repo::edit::{collect_garbage, commit_change};
use crate::repo::{
    Draft, Families, Filter, Naming, PackageRecord, PageSettings, ProvidesIndex, PublishOptions, Publisher, Query,
    SubrepoKind, named_subrepos, package_subrepos,
};
use crate::store::{FileRef, Upload, WritableStorage};
use crate::sys::parallel::map_concurrently;
use crate::workspace::Matrix;

struct Candidate {
    identity: Identity,
    file: FileRef,
    target: Option<Target>,
    /// What a rockpkg source knows of it.
    record: Option<Arc<PackageRecord>>,
}

/// What the source has for one subrepo of ours.
struct UpstreamSubrepo {
    channel: Channel,
    distro: String,
    kind: SubrepoKind,
    date: Timestamp,
    packages: Vec<Candidate>,
}

pub fn copy_subset(
    options: &PublishOptions<'_>,
    mirror: &MirrorOptions,
    query: &Query,
    matrix: Option<&Matrix>,
    source: &Upstream<'_>,
    storage: &dyn WritableStorage,
) -> Result<Copied> {
    let ((filter, upstreams), origin) = (upstreams(matrix, mirror, query, source)?, source.origin());
    let candidates = || {
        upstreams
            .iter()
            .flat_map(|upstream| upstream.packages.iter().map(|package| (upstream.distro.as_str(), package)))
    };
    filter.check_names(candidates().map(|(_, package)| &package.identity.name))?;
    filter.check_targets(&candidates().filter_map(|(distro, package)| Some((distro, package.target?))).collect())?;
    let naming = match source {
        Upstream::Rockpkg(repository) => {
            Naming { name: repository.settings.name.clone(), origin: repository.settings.origin.clone() }
        }
        Upstream::Foreign(_) => Naming::of(None),
    };
    let distros: Vec<String> = upstreams.iter().map(|upstream| upstream.distro.clone()).collect();
    options.publish(storage, Some(&naming), &distros, mirror.dry_run, |publisher| {
        let mut report = Copied { exact: false, ..Copied::new(origin.location(), storage.location(), mirror.dry_run) };
        let mut mirror_state = MirrorState::load(storage)?;
        if let Upstream::Rockpkg(repository) = source {
            publisher.record_families(repository.settings.families.clone())?;
            let (ours, theirs) = (&publisher.repository.settings.page, &repository.settings.page);
            let taken_before = mirror_state.notices.remove(&origin.location());
            mirror_state.notices.extend(theirs.notice.clone().map(|notice| (origin.location(), notice)));
            publisher.set_page_settings(page_of_part(ours, theirs, taken_before, &filter))?;
        }
        if upstreams.iter().any(|upstream| upstream.kind.has_images()) {
            publisher.record_image_prefix()?;
        }
        let mut importer = Importer {
            publisher,
            transfer: mirror.transfer(source, storage, options.progress)?,
            imported: HashMap::new(),
            images: ImageImporter::new(mirror.dry_run),
        };
        let key = |upstream: &UpstreamSubrepo| {
            format!(
                "{} {} {}/{}",
                origin.location(),
                mirror.section.suite.as_deref().unwrap_or("-"),
                upstream.channel,
                upstream.distro
            )
        };

        // Every channel is fetched before any is committed.
        let mut drafts = Vec::new();
        for of_channel in upstreams.chunk_by(|a, b| a.channel == b.channel) {
            let mut draft = publisher.draft(of_channel[0].channel)?;
            draft.open_all()?;
            for upstream in of_channel {
                let before = mirror_state.mirrored.remove(&key(upstream));
                mirror.check_age(origin, upstream.date, before.as_ref().map(|before| before.date))?;
                let mut files = before.map(|before| before.files).unwrap_or_default();
                let wanted = upstream.follow(&mut draft, &filter, &mut files)?;
                options.progress.phase("copy", 0);
                importer.add(&mut draft, upstream, &wanted, &mut report.moved, mirror.dry_run)?;
                files.extend(
                    wanted.iter().map(|package| (upstream.path_of(&draft, package), package.file.checksum.clone())),
                );
                mirror_state.mirrored.insert(key(upstream), Mirrored { date: upstream.date, files });
            }
            drafts.push(draft);
        }
        // One channel may take a blob that another drops, so nothing is deleted before all are committed.
        let action = format!("mirror {}", origin.location());
        let changes = drafts.iter_mut().map(|draft| commit_change(publisher, draft, &action, mirror.dry_run));
        for (change, draft) in changes.collect::<Result<Vec<_>>>()?.into_iter().zip(&drafts) {
            report.changes.push(collect_garbage(publisher, draft, change, mirror.grace)?);
        }
        if !mirror.dry_run {
            if let Upstream::Rockpkg(repository) = source {
                mirror_state.keys.insert(origin.location(), mirror.keys_to_remember(repository)?);
            }
            mirror_state.save(storage)?;
            importer.transfer.finish()?;
        }
        report.index_date = upstreams.iter().map(|upstream| upstream.date).max();
        Ok(report)
    })
}

/// The part's page gets the source's notice, and its names for the GPUs of the selected targets.
fn page_of_part(
    ours: &PageSettings,
    theirs: &PageSettings,
    notice_taken_before: Option<String>,
    filter: &Filter,
) -> PageSettings {
    let own_notice = ours.notice.clone().filter(|_| ours.notice != notice_taken_before);
    let selected = theirs.gpus.clone().into_iter().filter(|(_, gpu)| filter.takes_target_anywhere(gpu.target));
    PageSettings {
        notice: theirs.notice.clone().or(own_notice),
        gpus: ours.gpus.clone().into_iter().chain(selected).collect(),
    }
}

fn upstreams(
    matrix: Option<&Matrix>,
    mirror: &MirrorOptions,
    query: &Query,
    source: &Upstream<'_>,
) -> Result<(Filter, Vec<UpstreamSubrepo>)> {
    let mut upstreams = Vec::new();
    let filter = match source {
        Upstream::Rockpkg(repository) => {
            let mut heads = repository.readable_channels()?;
            let publications = repository.selected_publications(mirror.channel)?;
            heads.retain(|publication, _| publications.contains(publication));
            let known = heads.values().flat_map(|(_, snapshot)| snapshot.kinds());
            let filter = query.resolve(matrix, Some(&repository.settings), known)?;
            for (publication, (_, snapshot)) in &heads {
                // The source's provenance is left out, since it describes rpms with the source's signature.
                for (distro, stored) in
                    package_subrepos(&snapshot.subrepos).filter(|(distro, _)| filter.takes_distro(distro))
                {
                    let candidate = |record: &Arc<PackageRecord>| Candidate {
                        identity: record.identity.clone(),
                        file: record.file_ref(publication.path(&format!("{distro}/{}", record.path))),
                        target: record.target(),
                        record: Some(record.clone()),
                    };
                    let packages = repository.subrepo(publication, stored)?.indexed().map(candidate).collect();
                    upstreams.push(UpstreamSubrepo {
                        channel: snapshot.channel,
                        distro: distro.clone(),
                        kind: stored.kind,
                        date: snapshot.time,
                        packages,
                    });
                }
            }
            filter
        }
        Upstream::Foreign(metadata) => {
            let help = "name the distro that these packages are for, such as `--distro debian13` or `--distro rhel9`";

            let families = Families::new(None, matrix);
            let named = named_subrepos(std::iter::empty(), matrix, &families, &query.distros, &[metadata.format])?;
            let Some((distro, &kind)) = named.first_key_value().filter(|_| named.len() == 1) else {
                return Err(Error::input("a part of another tool's repository needs one `--distro`").help(help));
            };
            if kind.format() != Some(metadata.format) {
                return Err(
                    Error::input(format!("{distro} does not take {} packages", metadata.format.name())).help(help)
                );
            }
            let listed = metadata.packages()?.into_iter().filter(|listed| !listed.file.path.ends_with(".udeb"));
            let packages = listed.map(|listed| Candidate {
                target: Target::named_in(&listed.identity.name),
                identity: listed.identity,
                file: listed.file,
                record: None,
            });
            upstreams.push(UpstreamSubrepo {
                channel: mirror.channel.unwrap_or_default(),
                distro: distro.clone(),
                kind,
                date: metadata.date,
                packages: packages.collect(),
            });
            query.resolve(matrix, None, [(distro, kind)].into_iter())?
        }
    };
    Ok((filter, upstreams))
}

impl UpstreamSubrepo {
    /// A package that would pull in another target is left out, unless it is named in full.
    fn select(&self, filter: &Filter) -> BTreeSet<usize> {
        let provides =
            ProvidesIndex::new(self.kind.version_order(), self.packages.iter().map(|package| &package.identity));
        let fits = |index: usize| {
            let holds_every_target =
                self.kind.manager().is_none() && self.packages[index].identity.name.ends_with("-multiarch");
            self.packages[index].target.map_or(!holds_every_target, |target| filter.takes_target(&self.distro, target))
        };
        let is_wanted = |&index: &usize| {
            let name = &self.packages[index].identity.name;
            filter.names.iter().any(|glob| glob.glob().glob() == name)
                || filter.takes_name(name)
                    && (filter.takes_all_targets() || fits(index) && provides.closure([index]).into_iter().all(fits))
        };
        provides.closure((0..self.packages.len()).filter(is_wanted).collect::<Vec<_>>())
    }

    /// A package's path in our subrepo, which must be open.
    fn path_of(&self, draft: &Draft<'_>, package: &Candidate) -> String {
        let upstream = || package.record.as_ref().map(|record| record.path.clone());
        draft.path_of(&self.distro, &package.identity).or_else(upstream).unwrap_or_default()
    }

    /// Removes what the source has dropped, and returns the packages that the draft lacks. `files` came from the source earlier.
    fn follow(
        &self,
        draft: &mut Draft<'_>,
        filter: &Filter,
        files: &mut BTreeMap<String, Checksum>,
    ) -> Result<Vec<&Candidate>> {
        draft.open(&self.distro, self.kind)?;
        let paths: Vec<String> = self.packages.iter().map(|package| self.path_of(draft, package)).collect();
        let subrepo = draft.open(&self.distro, self.kind)?;
        let still_there: BTreeSet<&String> = paths.iter().collect();
        let mut dropped: BTreeSet<String> = files.keys().filter(|path| !still_there.contains(path)).cloned().collect();
        subrepo.add_dependents(&mut dropped, |record| files.contains_key(&record.path));
        subrepo.spare_dependencies(&mut dropped);
        subrepo.remove(&dropped);
        files.retain(|path, _| !dropped.contains(path));
        let mut lacking = Vec::new();
        for index in self.select(filter) {
            let (package, path) = (&self.packages[index], &paths[index]);
            if draft.subrepos[&self.distro].get(path).is_none()
                || files
                    .insert(path.clone(), package.file.checksum.clone())
                    .is_some_and(|old| old != package.file.checksum)
                || draft.has_lost(&self.distro, path)?
            {
                lacking.push(package);
            }
        }
        Ok(lacking)
    }
}

struct Importer<'a> {
    publisher: &'a Publisher<'a>,
    transfer: Transfer<'a>,
    /// The imported packages by the source's checksum, since distros share them. A dry run has no records.
    imported: HashMap<Checksum, Option<(Arc<PackageRecord>, Upload)>>,
    images: ImageImporter,
}

impl Importer<'_> {
    fn add(
        &mut self,
        draft: &mut Draft<'_>,
        upstream: &UpstreamSubrepo,
        wanted: &[&Candidate],
        moved: &mut Transferred,
        dry_run: bool,
    ) -> Result<()> {
        if upstream.kind.has_images() {
            let records = Vec::from_iter(wanted.iter().filter_map(|package| package.record.as_ref()));
            return self.images.add(&self.transfer, draft, &upstream.distro, &records, moved);
        }
        let new: BTreeMap<&Checksum, &Candidate> =
            wanted.iter().map(|&package| (&package.file.checksum, package)).collect();
        let new: Vec<&Candidate> =
            new.into_values().filter(|package| !self.imported.contains_key(&package.file.checksum)).collect();
        new.iter().for_each(|package| moved.count(Some(package.file.size.unwrap_or(0))));
        if dry_run {
            self.imported.extend(new.iter().map(|package| (package.file.checksum.clone(), None)));
            return Ok(());
        }
        let fetched = map_concurrently(&new, |package| self.transfer.fetch(&package.file))
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let take = |(package, local): (&&Candidate, std::path::PathBuf)| {
            let known = package.record.as_ref();
            let imported = match upstream.kind.manager() {
                // We sign the index, so a deb's or rpm's entry is read from the package, not taken from upstream.
                Some(manager) => {
                    let name = format!("taken-{}", package.file.checksum);
                    let (record, source) =
                        self.publisher.import(&local, manager.format(), &name).context(|| &package.file.path)?;
                    (PackageRecord { built: known.and_then(|known| known.built.clone()), ..record }.into(), source)
                }
                None => (known.expect("only a rockpkg upstream has portable formats").clone(), Upload::Scratch(local)),
            };
            Ok((package.file.checksum.clone(), Some(imported)))
        };
        let imported = new.par_iter().zip(fetched).map(take).collect::<Result<Vec<_>>>()?;
        self.imported.extend(imported);
        for (record, source) in wanted.iter().filter_map(|package| self.imported[&package.file.checksum].clone()) {
            draft.add(&upstream.distro, record, source)?;
        }
        Ok(())
    }
}
