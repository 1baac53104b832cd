//! The names and paths that we share with another repository, whose packages would clash with ours.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::model::{Context, Format, Result};
use crate::repo::Repository;
use crate::repo::catalog::{Catalog, Section};
use crate::repo::verify::{Stocked, installed_paths};
use crate::store::{self, Readable};

/// Where no index lists the paths, the packages themselves are read, unless that means a longer download than this.
const LONGEST_DOWNLOAD: u64 = 256 << 20;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Shared {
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

pub fn compare(repository: &Repository<'_>, shelves: &[Stocked<'_>], url: &str, section: &Section) -> Result<Shared> {
    let place = store::open_readable(url)?;
    let mut shared = Shared {
        repository: place.location(),
        names: BTreeSet::new(),
        paths: BTreeSet::new(),
        all_paths_compared: true,
    };
    let catalogs = catalogs(&*place, section)?;
    for format in
        [Format::Deb, Format::Rpm].into_iter().filter(|format| catalogs.iter().any(|catalog| catalog.format == *format))
    {
        let ours = shelves.iter().filter(|stocked| stocked.shelf.kind.format() == format);
        let ours: BTreeMap<_, _> = ours
            .flat_map(|stocked| {
                stocked.shelf.newest().into_iter().map(move |record| (record.sha256, (stocked, record)))
            })
            .collect();
        let names: BTreeSet<&String> = ours.values().map(|(_, record)| &record.identity.name).collect();
        let mut owners = HashMap::new();
        for (stocked, record) in ours.values() {
            let paths = paths_of(repository.place, &stocked.path(&record.path), format)?;
            owners.extend(paths.into_iter().map(|path| (path, &record.identity.name)));
        }
        let mut visit = |path: &str, theirs: &str| {
            shared.paths.extend(owners.get(path).map(|ours| SharedPath {
                path: path.into(),
                ours: (*ours).clone(),
                theirs: theirs.into(),
            }));
        };
        for catalog in catalogs.iter().filter(|catalog| catalog.format == format) {
            let packages = catalog.packages()?;
            shared.names.extend(
                packages.iter().map(|package| package.identity.name.clone()).filter(|name| names.contains(name)),
            );
            if catalog.for_each_path(&mut visit)? {
                continue;
            }
            if place.local_path("").is_none()
                && packages.iter().map(|package| package.file.most()).fold(0, u64::saturating_add) > LONGEST_DOWNLOAD
            {
                shared.all_paths_compared = false;
                continue;
            }
            for package in &packages {
                paths_of(&*place, &package.file.path, format)?
                    .iter()
                    .for_each(|path| visit(path, &package.identity.name));
            }
        }
    }
    Ok(shared)
}

fn paths_of(place: &dyn Readable, file: &str, format: Format) -> Result<Vec<String>> {
    let paths =
        installed_paths(std::io::BufReader::new(place.open_required(file)?), format).context(|| place.name_of(file))?;
    Ok(paths.into_iter().map(|(path, _)| path).collect())
}

/// Of a rockpkg repository, each different index of its channels. Nothing is installed from it, so no key is asked for.
fn catalogs<'a>(place: &'a dyn Readable, section: &Section) -> Result<Vec<Catalog<'a>>> {
    let Some(other) = Repository::find(place, None)? else { return Ok(vec![Catalog::find(place, section, None)?]) };
    let (mut catalogs, mut seen) = (Vec::new(), BTreeSet::new());
    for (area, (_, snapshot)) in other.channel_heads()? {
        for (name, stored) in snapshot.shelves.iter().filter(|(_, stored)| seen.insert(stored.records.clone())) {
            catalogs.extend(crate::repo::Served::read(&other, &area, snapshot.channel, name, stored)?.catalogs);
        }
    }
    Ok(catalogs)
}
