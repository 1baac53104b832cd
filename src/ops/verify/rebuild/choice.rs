//! Which published packages are built again, in batches that were built alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::consent::Recorded;
use super::index::entry_digest;
use crate::model::{Digest, Error, Format, PackageName, Part, Result, Target, Version, wording};
use crate::ops::Filter;
use crate::repo::provenance::{SHELF, Statement};
use crate::repo::verify::Stocked;
use crate::repo::{Offers, Record, Repository};

/// What the user's workspace makes.
pub struct Product<'a> {
    pub name: &'a str,
    pub recipes: BTreeSet<String>,
}

impl Product<'_> {
    /// A package with a name of ours counts, whoever the repository says has made it.
    fn includes(&self, stocked: &Stocked<'_>, record: &Record) -> bool {
        let (name, kind) = (&record.identity.name, stocked.shelf.kind);
        let Some(version) = Version::from_native(&record.identity.version).filter(|_| stocked.name != SHELF) else {
            return false;
        };
        let parts = [Part::Whole, Part::Host, Part::Dev, Part::Newest];
        let is_of_recipe = |recipe: &String| {
            let mut parts = parts.into_iter().chain(Target::named_in(name).map(Part::Target));
            let series = version.product.series();
            parts.any(|part| PackageName::new(recipe, part).spell(self.name, &series, kind.format()) == *name)
        };
        // Only `build` makes tarballs and wheels.
        record.own.as_ref().map_or(kind.manager().is_none(), |own| own.product == self.name)
            || kind.manager().is_some() && self.recipes.iter().any(is_of_recipe)
    }
}

/// By the target in its name too, since the one in its record is only the publisher's word.
fn is_selected(filter: &Filter, shelf: &str, record: &Record) -> bool {
    filter.takes(shelf, record)
        || !filter.takes_all_targets() && filter.takes(shelf, &Record { own: None, ..record.clone() })
}

pub struct Chosen<'a> {
    pub stocked: &'a Stocked<'a>,
    pub record: &'a Record,
    pub statement: Option<Rc<Statement>>,
}

/// Packages of one version whose runs had the same variables, recipes and file time.
pub struct Batch<'a> {
    pub version: Version,
    pub recorded: Recorded,
    pub packages: Vec<Chosen<'a>>,
}

impl Batch<'_> {
    pub fn statements(&self) -> Vec<&Statement> {
        let all = self.packages.iter().filter_map(|chosen| chosen.statement.as_ref());
        all.map(|statement| (Rc::as_ptr(statement), &**statement)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// A tarball or wheel that is for no one target holds or names them all.
    pub fn targets(&self) -> BTreeSet<Target> {
        let beside = |chosen: &Chosen<'_>| {
            let records = chosen.stocked.shelf.records().iter();
            let same_version = records.filter(|record| record.identity.version == chosen.record.identity.version);
            same_version.filter_map(|record| record.target()).collect::<BTreeSet<_>>()
        };
        let of_all = self
            .packages
            .iter()
            .filter(|chosen| chosen.stocked.shelf.kind.manager().is_none() && chosen.record.target().is_none());
        let own: BTreeSet<Target> =
            self.packages.iter().filter_map(|chosen| chosen.record.target()).chain(of_all.flat_map(beside)).collect();
        // Any one target's build gives the host packages.
        if own.is_empty() { self.packages.iter().flat_map(beside).take(1).collect() } else { own }
    }
}

pub fn batches<'a>(
    repository: &Repository<'_>,
    shelves: &'a [Stocked<'a>],
    product: &Product<'_>,
    filter: &Filter,
) -> Result<Vec<Batch<'a>>> {
    let ours = |stocked: &'a Stocked<'a>| {
        stocked.shelf.records().iter().map(AsRef::as_ref).filter(move |record| product.includes(stocked, record))
    };
    filter.check_names(shelves.iter().flat_map(ours).map(|record| &record.identity.name))?;
    let (mut batches, mut seen) = (BTreeMap::<_, Batch<'a>>::new(), BTreeSet::new());
    for of_area in shelves.chunk_by(|a, b| a.area == b.area) {
        let fitting =
            of_area.iter().flat_map(|stocked| ours(stocked).filter(|record| is_selected(filter, stocked.name, record)));
        let newest = fitting.map(|record| &record.identity.version).max_by(|a, b| Format::Deb.compare(a, b));
        let Some((native, version)) = newest.and_then(|native| Some((native, Version::from_native(native)?))) else {
            continue;
        };
        let statements = statements(repository, of_area, native)?;
        for stocked in of_area {
            let records: Vec<&Record> = ours(stocked).filter(|record| record.identity.version == *native).collect();
            let offers = Offers::new(stocked.shelf.kind.format(), records.iter().map(|record| &record.identity));
            let named: Vec<usize> =
                (0..records.len()).filter(|&index| is_selected(filter, stocked.name, records[index])).collect();
            // A promoted package is the same file in two channels.
            for record in offers
                .closure(named)
                .into_iter()
                .map(|index| records[index])
                .filter(|record| seen.insert((stocked.name, &record.path, entry_digest(record))))
            {
                let statement = statements.get(&record.sha256).cloned();
                let asked = statement.as_ref().map(|statement| statement.parameters()).transpose()?.unwrap_or_default();
                let recorded = Recorded {
                    version: native.clone(),
                    vars: asked.vars,
                    recipes: asked.recipes,
                    source_date_epoch: asked.source_date_epoch,
                };
                let batch =
                    batches.entry(recorded.clone()).or_insert(Batch { version, recorded, packages: Vec::new() });
                batch.packages.push(Chosen { stocked, record, statement });
            }
        }
    }
    if batches.is_empty() {
        let known: BTreeSet<&String> = shelves.iter().flat_map(ours).map(|record| &record.identity.version).collect();
        return Err(Error::input(format!("no package that `build` made of `{}` fits", product.name)).help(match known
            .is_empty()
        {
            true => "run this in the workspace that the repository was built from".into(),
            false => format!("the repository has {}", wording::some_of(known.into_iter().rev(), 8)),
        }));
    }
    Ok(batches.into_values().collect())
}

/// The paths of the selected packages that clients would install, and that are in no batch.
pub fn left_out(shelves: &[Stocked<'_>], batches: &[Batch<'_>], filter: &Filter) -> BTreeSet<String> {
    let chosen = batches.iter().flat_map(|batch| &batch.packages);
    let chosen: BTreeSet<Digest> = chosen.map(|chosen| entry_digest(chosen.record)).collect();
    let mut paths = BTreeSet::new();
    for stocked in shelves.iter().filter(|stocked| stocked.name != SHELF) {
        let selected = stocked.shelf.newest().into_iter().filter(|record| is_selected(filter, stocked.name, record));
        let others = selected.filter(|record| !chosen.contains(&entry_digest(record)));
        paths.extend(others.map(|record| stocked.path(&record.path)));
    }
    paths
}

/// For each file, that of the run which first published it.
fn statements(
    repository: &Repository<'_>,
    of_area: &[Stocked<'_>],
    version: &str,
) -> Result<HashMap<Digest, Rc<Statement>>> {
    let mut found = HashMap::new();
    for documents in of_area.iter().filter(|stocked| stocked.name == SHELF) {
        for record in documents.shelf.statements().filter(|record| record.identity.version == version) {
            let statement = Rc::new(Statement::read(repository, &documents.path(&record.path))?);
            for subject in &statement.subject {
                found.entry(subject.digest.sha256).or_insert_with(|| statement.clone());
            }
        }
    }
    Ok(found)
}
