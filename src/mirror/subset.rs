//! Mirrors some packages with their dependencies, as a repository of the operator's own.
//!
//! Each run adds what it selects, and takes out only what this source gave earlier and has dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use super::state::{MirrorState, Mirrored};
use super::transfer::Transfer;
use crate::inspect::Identity;
use crate::model::{Channel, Checksum, Context, Error, Format, Result, Target};
use crate::ops::repo::push::Copied;
use crate::ops::repo::{add, prune, publishing};
use crate::ops::{GlobalContext, Mirror, Source};
use crate::repo::provenance::package_subrepos;
use crate::repo::publish::{Draft, Publisher};
use crate::repo::state::{Naming, PackageRecord, SubrepoKind};
use crate::repo::{Families, Filter, ProvidesIndex, Query};
use crate::store::{FileRef, Upload, WritableStorage};
use crate::sys::parallel::transfers;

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

pub fn mirror(
    context: &GlobalContext<'_>,
    mirror: &Mirror,
    query: &Query,
    source: &Source<'_>,
    storage: &dyn WritableStorage,
) -> Result<Copied> {
    let ((filter, upstreams), origin) = (upstreams(context, mirror, query, source)?, source.origin());
    let candidate = || {
        upstreams
            .iter()
            .flat_map(|upstream| upstream.packages.iter().map(|package| (upstream.distro.as_str(), package)))
    };
    filter.check_names(candidate().map(|(_, package)| &package.identity.name))?;
    filter.check_targets(&candidate().filter_map(|(distro, package)| Some((distro, package.target?))).collect())?;
    let naming = match source {
        Source::Ours(repository) => {
            Naming { name: repository.settings.name.clone(), origin: repository.settings.origin.clone() }
        }
        Source::Foreign(_) => Naming::of(None),
    };
    let distros: Vec<String> = upstreams.iter().map(|upstream| upstream.distro.clone()).collect();
    publishing(context, storage, Some(&naming), &distros, mirror.dry_run, |publisher| {
        let mut report = Copied { exact: false, ..Copied::new(origin.location(), storage.location(), mirror.dry_run) };
        let mut mirror_state = MirrorState::load(storage)?;
        if let Source::Ours(repository) = source {
            publisher.record_families(repository.settings.families.clone())?;
        }
        let mut importer =
            Importer { publisher, transfer: Transfer::new(origin, storage, context.progress), taken: HashMap::new() };
        let key = |upstream: &UpstreamSubrepo| {
            format!(
                "{} {} {}/{}",
                origin.location(),
                mirror.section.suite.as_deref().unwrap_or("-"),
                upstream.channel,
                upstream.distro
            )
        };

        // Every channel is fetched before any is switched.
        let mut drafts = Vec::new();
        for of_channel in upstreams.chunk_by(|a, b| a.channel == b.channel) {
            let mut draft = publisher.draft(of_channel[0].channel)?;
            draft.open_all()?;
            for upstream in of_channel {
                let before = mirror_state.mirrored.remove(&key(upstream));
                mirror.check_age(origin, upstream.date, before.as_ref().map(|before| before.date))?;
                let mut files = before.map(|before| before.files).unwrap_or_default();
                let wanted = upstream.follow(&mut draft, &filter, &mut files)?;
                let new = wanted.iter().filter(|package| !importer.taken.contains_key(&package.file.checksum));
                new.for_each(|package| report.moved.count(Some(package.file.size.unwrap_or(0))));
                context.progress.phase("copy", 0);
                importer.add(&mut draft, upstream, &wanted, mirror.dry_run)?;
                files.extend(
                    wanted.iter().map(|package| (upstream.path_of(&draft, package), package.file.checksum.clone())),
                );
                mirror_state.mirrored.insert(key(upstream), Mirrored { date: upstream.date, files });
            }
            drafts.push(draft);
        }
        for draft in &mut drafts {
            let action = format!("mirror {}", origin.location());
            report.changes.push(prune::conclude_and_sweep(publisher, draft, &action, mirror.grace, mirror.dry_run)?);
        }
        if !mirror.dry_run {
            if let Source::Ours(repository) = source {
                mirror_state.keys.insert(origin.location(), repository.settings.keys.clone());
            }
            mirror_state.save(storage)?;
            importer.transfer.finish()?;
        }
        Ok(report)
    })
}

fn upstreams(
    context: &GlobalContext<'_>,
    mirror: &Mirror,
    query: &Query,
    source: &Source<'_>,
) -> Result<(Filter, Vec<UpstreamSubrepo>)> {
    let mut upstreams = Vec::new();
    let filter = match source {
        Source::Ours(repository) => {
            let mut heads = repository.sound_channels()?;
            let publications = repository.selected_publications(mirror.channel)?;
            heads.retain(|publication, _| publications.contains(publication));
            let known = heads.values().flat_map(|(_, snapshot)| snapshot.subrepos.keys());
            let filter = query.resolve(context, Some(&repository.settings), known)?;
            for (publication, (_, snapshot)) in &heads {
                // The source's provenance tells of rpms under its signature, not under ours.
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
        Source::Foreign(metadata) => {
            let help = "name the distro that these packages are for, such as `--distro debian13` or `--distro rhel9`";
            let matrix = context.matrix_if_sound();
            let families = Families::new(None, matrix.as_ref());
            let named =
                add::subrepos(std::iter::empty(), matrix.as_ref(), &families, &query.distros, &[metadata.format])?;
            let Some((distro, &kind)) = named.first_key_value().filter(|_| named.len() == 1) else {
                return Err(Error::input("a part of another tool's repository needs one `--distro`").help(help));
            };
            if kind.format() != metadata.format {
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
            query.resolve(context, None, named.keys())?
        }
    };
    Ok((filter, upstreams))
}

impl UpstreamSubrepo {
    /// A package that would pull in another target is left out, unless it is named in full.
    fn select(&self, filter: &Filter) -> BTreeSet<usize> {
        let offers = ProvidesIndex::new(self.kind.format(), self.packages.iter().map(|package| &package.identity));
        let fits = |index: usize| {
            let holds_every_target =
                self.kind.manager().is_none() && self.packages[index].identity.name.ends_with("-multiarch");
            self.packages[index].target.map_or(!holds_every_target, |target| filter.takes_target(&self.distro, target))
        };
        let is_wanted = |&index: &usize| {
            let name = &self.packages[index].identity.name;
            filter.names.iter().any(|glob| glob.glob().glob() == name)
                || filter.takes_name(name)
                    && (filter.takes_all_targets() || fits(index) && offers.closure([index]).into_iter().all(fits))
        };
        offers.closure((0..self.packages.len()).filter(is_wanted).collect::<Vec<_>>())
    }

    /// Its path on our subrepo, which must be open.
    fn path_of(&self, draft: &Draft<'_>, package: &Candidate) -> String {
        let upstream = || package.record.as_ref().map(|record| record.path.clone());
        draft.path_of(&self.distro, &package.identity).or_else(upstream).unwrap_or_default()
    }

    /// Takes out of the draft what the source has dropped, and returns what it lacks. `files` is what the source has given.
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
    /// By the source's checksum, since distros share packages. A dry run has no records.
    taken: HashMap<Checksum, Option<(Arc<PackageRecord>, Upload)>>,
}

impl Importer<'_> {
    fn add(
        &mut self,
        draft: &mut Draft<'_>,
        upstream: &UpstreamSubrepo,
        wanted: &[&Candidate],
        dry_run: bool,
    ) -> Result<()> {
        let new: BTreeMap<&Checksum, &Candidate> =
            wanted.iter().map(|&package| (&package.file.checksum, package)).collect();
        let new: Vec<&Candidate> =
            new.into_values().filter(|package| !self.taken.contains_key(&package.file.checksum)).collect();
        if dry_run {
            self.taken.extend(new.iter().map(|package| (package.file.checksum.clone(), None)));
            return Ok(());
        }
        let fetched =
            transfers(&new, |package| self.transfer.fetch(&package.file)).into_iter().collect::<Result<Vec<_>>>()?;
        let take = |(package, local): (&&Candidate, std::path::PathBuf)| {
            let taken = match (&package.record, upstream.kind.format()) {
                // We sign the index, so a deb's or rpm's entry comes from the package and not from the source's word.
                (Some(record), Format::Tarball | Format::Wheel) => (record.clone(), Upload::Scratch(local)),
                (known, format) => {
                    let (record, source) = self
                        .publisher
                        .import(&local, format, &format!("taken-{}", package.file.checksum))
                        .context(|| &package.file.path)?;
                    (
                        PackageRecord { built: known.as_ref().and_then(|known| known.built.clone()), ..record }.into(),
                        source,
                    )
                }
            };
            Ok((package.file.checksum.clone(), Some(taken)))
        };
        let taken = new.par_iter().zip(fetched).map(take).collect::<Result<Vec<_>>>()?;
        self.taken.extend(taken);
        for (record, source) in wanted.iter().filter_map(|package| self.taken[&package.file.checksum].clone()) {
            draft.add(&upstream.distro, record, source)?;
        }
        Ok(())
    }
}
