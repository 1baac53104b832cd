//! What the source offers for each subrepo of a part.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::inspect::Identity;
use crate::mirror::report::UpstreamPackage;
use crate::mirror::state::MirrorState;
use crate::mirror::upstream::{MirrorOptions, Upstream};
use crate::model::{Channel, Error, Progress, Result, Target, wording};
use crate::repo::{
    Document, Families, Filter, IndexEntry, PackageRecord, Query, RepoMetadata, Solvable, SubrepoKind, named_subrepos,
    package_subrepos,
};
use crate::store::{FileRef, Storage};
use crate::workspace::Matrix;

pub struct Candidate {
    pub solvable: Solvable,
    pub file: FileRef,
    /// What a rockpkg source knows of it.
    pub record: Option<Arc<PackageRecord>>,
    /// Upstream rebuilt it, and `solvable` is of the build that the part keeps.
    pub is_kept_build: bool,
}

impl Candidate {
    pub fn identity(&self) -> &Identity {
        &self.solvable.identity
    }

    pub fn target(&self) -> Option<Target> {
        self.record.as_ref().map_or_else(|| Target::named_in(&self.identity().name), |record| record.target())
    }
}

pub fn solvable_of(record: &PackageRecord) -> Result<Solvable> {
    match &record.index_entry {
        IndexEntry::Apt(entry) => Solvable::of_apt_entry(entry),
        IndexEntry::Rpm { primary, .. } => Solvable::of_rpm_entry(primary),
        _ => Ok(Solvable::of_identity(&record.identity)),
    }
}

/// What the source has for one subrepo of ours.
pub struct UpstreamSubrepo<'a> {
    pub channel: Channel,
    pub distro: String,
    pub kind: SubrepoKind,
    pub date: Timestamp,
    /// In the order that `Pool` needs.
    pub packages: Vec<Candidate>,
    /// Its modules and groups, and a rockpkg source's advisories.
    pub documents: Vec<Document>,
    /// Only another tool's repository has this.
    pub metadata: Option<&'a RepoMetadata<'a>>,
    pub has_file_lists: bool,
}

impl UpstreamSubrepo<'_> {
    /// Of the entries that differ only in their file, clients take the first.
    fn sorted(mut self) -> Self {
        let order = self.kind.version_order();
        self.packages.sort_by(|a, b| {
            let (a, b) = (a.identity(), b.identity());
            a.name.cmp(&b.name).then_with(|| order.compare(&b.version, &a.version)).then_with(|| a.arch.cmp(&b.arch))
        });
        self.packages.dedup_by(|a, b| a.record.is_none() && a.identity() == b.identity());
        self
    }

    pub fn reported(&self, package: &Candidate) -> UpstreamPackage {
        let Identity { name, version, arch, .. } = package.identity().clone();
        UpstreamPackage { channel: self.channel.to_string(), distro: self.distro.clone(), name, version, arch }
    }

    pub fn served_lists(&self) -> BTreeSet<String> {
        self.metadata.iter().flat_map(|metadata| metadata.lists_by_whether_served().0).map(String::from).collect()
    }

    /// A list that upstream served and now lacks would look as if all its packages were dropped. `key` is this
    /// subrepo's in the state of `part`.
    pub fn check_lists(&self, part: &dyn Storage, key: &str, progress: &dyn Progress) -> Result<()> {
        let Some(metadata) = self.metadata else { return Ok(()) };
        let (_, missing) = metadata.lists_by_whether_served();
        if missing.is_empty() {
            return Ok(());
        }
        let mut state = MirrorState::load(part)?;
        let had = state.parts.remove(key).unwrap_or_default().lists;
        // Releases that kept no record of the lists refused any missing one.
        let had_all = had.is_empty() && state.mirrored.contains_key(key);
        if let Some(lost) = missing.iter().find(|list| had_all || had.contains(**list)) {
            return Err(metadata.missing_list(lost));
        }
        let names = wording::some_of(&missing, 4);
        progress.warn(&format!("upstream lists {names}, but serves no such index; the part goes without"));
        Ok(())
    }

    /// Lets each rpm provide those of its paths that a dependency names.
    pub fn read_file_lists(&mut self) -> Result<()> {
        let (mut wanted, mut found) = (HashSet::new(), HashMap::<String, Vec<String>>::new());
        self.packages.iter().for_each(|package| package.solvable.add_rare_paths(&mut wanted));
        if let Some(metadata) = self.metadata {
            metadata.for_each_rpm_path(&mut |path, checksum| {
                if wanted.contains(path) {
                    found.entry(checksum.to_lowercase()).or_default().push(path.into());
                }
            })?;
        }
        for Candidate { solvable, file, record, .. } in &mut self.packages {
            let paths = match record {
                Some(record) => record.index_entry.files().map(|(path, _)| path.into_owned()).collect(),
                None => found.remove(&file.checksum.to_string()).unwrap_or_default(),
            };
            paths.iter().filter(|path| wanted.contains(*path)).for_each(|path| solvable.provide_path(path));
        }
        self.has_file_lists = true;
        Ok(())
    }
}

pub fn upstreams<'a>(
    matrix: Option<&Matrix>,
    mirror: &MirrorOptions,
    query: &Query,
    source: &'a Upstream<'a>,
) -> Result<(Filter, Vec<UpstreamSubrepo<'a>>)> {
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
                    let candidate = |record: &Arc<PackageRecord>| {
                        Ok(Candidate {
                            solvable: solvable_of(record)?,
                            file: record.file_ref(publication.path(&format!("{distro}/{}", record.path))),
                            record: Some(record.clone()),
                            is_kept_build: false,
                        })
                    };
                    let subrepo = repository.subrepo(publication, stored)?;
                    upstreams.push(UpstreamSubrepo {
                        channel: snapshot.channel,
                        distro: distro.clone(),
                        kind: stored.kind,
                        date: snapshot.time,
                        packages: subrepo.indexed().map(candidate).collect::<Result<_>>()?,
                        documents: subrepo.additional.merged(),
                        metadata: None,
                        has_file_lists: false,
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
            let mut packages = Vec::new();
            metadata.for_each_solvable(&mut |solvable, file| {
                if !file.path.ends_with(".udeb") {
                    packages.push(Candidate { solvable, file, record: None, is_kept_build: false });
                }
            })?;
            upstreams.push(UpstreamSubrepo {
                channel: mirror.channel.unwrap_or_default(),
                distro: distro.clone(),
                kind,
                date: metadata.date,
                packages,
                documents: metadata.modules_and_groups()?,
                metadata: Some(metadata),
                has_file_lists: false,
            });
            query.resolve(matrix, None, [(distro, kind)].into_iter())?
        }
    };
    Ok((filter, upstreams.into_iter().map(UpstreamSubrepo::sorted).collect()))
}
