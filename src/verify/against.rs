//! The names and paths that we share with another repository, whose packages would clash with ours.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::checks::installed_paths;
use super::published::PublishedSubrepo;
use crate::model::{Context, Format, Result};
use crate::repo::index::ServedSubrepo;
use crate::repo::{RepoMetadata, Repository, Section};
use crate::store::Storage;

/// Where no index lists the paths, the packages themselves are read, unless that means a longer download than this.
const LONGEST_DOWNLOAD: u64 = 256 << 20;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Overlap {
    pub repository: String,
    pub names: BTreeSet<String>,
    pub paths: BTreeSet<SharedPath>,
    /// False if some of its packages' paths could not be known.
    pub all_paths_compared: bool,
}

/// `--json` prints these field names.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SharedPath {
    pub path: String,
    pub ours: String,
    pub theirs: String,
}

pub fn compare(
    repository: &Repository<'_>,
    subrepos: &[PublishedSubrepo<'_>],
    storage: &dyn Storage,
    section: &Section,
) -> Result<Overlap> {
    let mut overlap = Overlap {
        repository: storage.location(),
        names: BTreeSet::new(),
        paths: BTreeSet::new(),
        all_paths_compared: true,
    };
    let all_metadata = all_metadata(storage, section)?;
    for format in [Format::Deb, Format::Rpm]
        .into_iter()
        .filter(|format| all_metadata.iter().any(|metadata| metadata.format == *format))
    {
        let ours = subrepos.iter().filter(|published| published.subrepo.kind.format() == Some(format));
        let ours: BTreeMap<_, _> = ours
            .flat_map(|published| {
                published.subrepo.newest().into_iter().map(move |record| (record.sha256, (published, record)))
            })
            .collect();
        let names: BTreeSet<&String> = ours.values().map(|(_, record)| &record.identity.name).collect();
        let mut owners = HashMap::new();
        for (published, record) in ours.values() {
            let paths = paths_of(repository.storage, &published.path(&record.path), format)?;
            owners.extend(paths.into_iter().map(|path| (path, &record.identity.name)));
        }
        let mut visit = |path: &str, theirs: &str| {
            overlap.paths.extend(owners.get(path).map(|ours| SharedPath {
                path: path.into(),
                ours: (*ours).clone(),
                theirs: theirs.into(),
            }));
        };
        for metadata in all_metadata.iter().filter(|metadata| metadata.format == format) {
            let packages = metadata.packages()?;
            overlap.names.extend(
                packages.iter().map(|package| package.identity.name.clone()).filter(|name| names.contains(name)),
            );
            if metadata.for_each_path(&mut visit)? {
                continue;
            }
            if storage.local_path("").is_none()
                && packages.iter().map(|package| package.file.max_size()).fold(0, u64::saturating_add)
                    > LONGEST_DOWNLOAD
            {
                overlap.all_paths_compared = false;
                continue;
            }
            for package in &packages {
                paths_of(storage, &package.file.path, format)?
                    .iter()
                    .for_each(|path| visit(path, &package.identity.name));
            }
        }
    }
    Ok(overlap)
}

fn paths_of(storage: &dyn Storage, file: &str, format: Format) -> Result<Vec<String>> {
    let paths = installed_paths(std::io::BufReader::new(storage.open_required(file)?), format)
        .context(|| storage.name_of(file))?;
    Ok(paths.into_iter().map(|(path, _)| path).collect())
}

/// The other repository's distinct indexes. Nothing is installed from it, so no signature is checked.
fn all_metadata<'a>(storage: &'a dyn Storage, section: &Section) -> Result<Vec<RepoMetadata<'a>>> {
    let Some(other) = Repository::find(storage, None)? else {
        return Ok(vec![RepoMetadata::find(storage, section, None)?]);
    };
    let (mut all_metadata, mut seen) = (Vec::new(), BTreeSet::new());
    for (publication, (_, snapshot)) in other.channel_heads()? {
        for (name, stored) in snapshot.subrepos.iter().filter(|(_, stored)| seen.insert(stored.records.clone())) {
            all_metadata
                .extend(ServedSubrepo::read(&other, &publication, snapshot.channel, name, stored)?.all_metadata);
        }
    }
    Ok(all_metadata)
}
