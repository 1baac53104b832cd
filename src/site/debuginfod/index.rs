//! Which package holds what a debugger asks for.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::model::{DebugContents, Digest, Format, Result, path, unless_damaged};
use crate::repo::{PackageRecord, Publication, Repository, Snapshot};

pub enum Wanted {
    Debuginfo,
    Executable,
    /// By the absolute path that the debug file names.
    Source(String),
}

/// A package in the repository, and the names that the wanted file has in it.
pub struct Candidate {
    pub package: String,
    pub format: Format,
    pub paths: Vec<String>,
}

/// A debug package in one subrepo.
struct DebugPackage {
    folder: String,
    format: Format,
    record: Arc<PackageRecord>,
    /// The paths in the subrepo of the packages that it describes, by name.
    described: HashMap<String, String>,
}

#[derive(Default)]
pub struct BuildIdIndex {
    /// The snapshots that it was made from.
    heads: Vec<(Publication, Digest)>,
    by_build_id: HashMap<String, Vec<Arc<DebugPackage>>>,
}

impl BuildIdIndex {
    /// Reads the records again if a channel or named snapshot has changed.
    pub fn refresh(&mut self, repository: &Repository<'_>) -> Result<()> {
        let (heads, _) = repository.readable_heads(repository.publications())?;
        let current: Vec<_> = heads.iter().map(|(publication, (digest, _))| (publication.clone(), *digest)).collect();
        if current != self.heads {
            let (mut index, mut seen) = (Self { heads: current, ..Self::default() }, BTreeSet::new());
            for (publication, (_, snapshot)) in &heads {
                index.add(repository, publication, snapshot, &mut seen)?;
            }
            *self = index;
        }
        Ok(())
    }

    /// `seen` has the checksums of the debug packages so far. Distros and channels share most of them.
    fn add(
        &mut self,
        repository: &Repository<'_>,
        publication: &Publication,
        snapshot: &Snapshot,
        seen: &mut BTreeSet<Digest>,
    ) -> Result<()> {
        for (name, stored) in &snapshot.subrepos {
            let Some(format) = stored.kind.manager().map(|manager| manager.format()) else { continue };
            let Some(subrepo) = unless_damaged(repository.subrepo(publication, stored))? else { continue };
            let records = subrepo.records().iter();
            let paths: HashMap<_, _> =
                records.map(|record| ((&record.identity.name, &record.identity.version), &record.path)).collect();
            for (record, contents) in subrepo.records().iter().filter_map(|record| Some((record, record.debug()?))) {
                let described = contents.executables.values().map(|executable| {
                    let path = paths.get(&(&executable.package, &record.identity.version))?;
                    Some((executable.package.clone(), String::clone(path)))
                });
                // A partial mirror may have a debug package alone, and another subrepo may have both.
                let is_complete = described.clone().all(|found| found.is_some());
                if is_complete && !seen.insert(record.sha256) {
                    continue;
                }
                let (folder, described) = (publication.path(name), described.flatten().collect());
                let package = Arc::new(DebugPackage { folder, format, record: record.clone(), described });
                for build_id in contents.executables.keys() {
                    self.by_build_id.entry(build_id.clone()).or_default().push(package.clone());
                }
            }
        }
        Ok(())
    }

    /// Any of them will do. A build serves many versions and both formats, so there are often several.
    pub fn candidates(&self, build_id: &str, wanted: &Wanted) -> Vec<Candidate> {
        let packages = self.by_build_id.get(build_id).into_iter().flatten();
        packages.filter_map(|package| package.candidate(build_id, wanted)).collect()
    }
}

impl DebugPackage {
    fn candidate(&self, build_id: &str, wanted: &Wanted) -> Option<Candidate> {
        let contents: &DebugContents = self.record.debug()?;
        let (package, paths) = match wanted {
            Wanted::Debuginfo => (&self.record.path, vec![contents.debug_file(build_id)]),
            Wanted::Executable => {
                let executable = contents.executables.get(build_id)?;
                (self.described.get(&executable.package)?, executable.paths.iter().cloned().collect())
            }
            Wanted::Source(asked) => {
                let asked = format!("/{}", path::without_dots(asked)?.0);
                let below = path::below(&asked, &contents.named_sources)?;
                (&self.record.path, vec![format!("{}/{below}", contents.packed_sources)])
            }
        };
        Some(Candidate { package: format!("{}/{package}", self.folder), format: self.format, paths })
    }
}
