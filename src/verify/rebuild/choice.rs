//! Which published packages are built again, in batches that were built alike.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::consent::Recorded;
use super::index::entry_digest;
use crate::model::{
    DebugContents, DevSuffix, Digest, Error, NamePattern, PackageName, Part, Result, Target, Version, VersionOrder,
    wording,
};
use crate::pack;
use crate::pack::Artifact;
use crate::provenance::{PROVENANCE_SUBREPO, Statement};
use crate::repo::{Filter, PackageRecord, ProvidesIndex, Repository};
use crate::verify::published::PublishedSubrepo;

/// What the user's workspace makes.
pub struct WorkspaceProduct<'a> {
    pub name: &'a str,
    pub package_names: &'a NamePattern,
    pub recipes: BTreeSet<String>,
}

impl WorkspaceProduct<'_> {
    /// A package with a name of ours counts, whoever the repository says has made it.
    fn includes(&self, published: &PublishedSubrepo<'_>, record: &PackageRecord) -> bool {
        let (name, kind) = (&record.identity.name, published.subrepo.kind);
        let Some(version) =
            Version::from_native(&record.identity.version).filter(|_| published.name != PROVENANCE_SUBREPO)
        else {
            return false;
        };
        let dev = kind.format().map_or(DevSuffix::Dev, |format| pack::package_format(format).dev_suffix());
        let described = kind.format().and_then(|format| name.strip_suffix(DebugContents::ending(format)));
        let parts = [Part::Whole, Part::Host, Part::Dev, Part::Newest];
        let is_of_recipe = |recipe: &String| {
            let mut parts = parts.into_iter().chain(Target::named_in(name).map(Part::Target));
            let series = version.product.series();
            parts.any(|part| {
                self.package_names.spell(&PackageName::new(recipe, part), self.name, &series, dev)
                    == described.unwrap_or(name)
            })
        };
        // Only `build` makes tarballs and wheels.
        record.built.as_ref().map_or(kind.manager().is_none(), |built| built.product == self.name)
            || kind.manager().is_some() && self.recipes.iter().any(is_of_recipe)
    }
}

/// Also matches the target in the package's name, since the publisher could put any target in the record.
fn is_selected(filter: &Filter, subrepo: &str, record: &PackageRecord) -> bool {
    filter.takes(subrepo, record)
        || !filter.takes_all_targets() && filter.takes(subrepo, &PackageRecord { built: None, ..record.clone() })
}

pub struct Chosen<'a> {
    pub published: &'a PublishedSubrepo<'a>,
    pub record: &'a PackageRecord,
    pub statement: Option<Rc<Statement>>,
    /// If the release has kept it from an earlier one: the `SOURCE_DATE_EPOCH` of that.
    pub source_date_epoch: Option<u32>,
}

/// Packages of one version whose runs had the same variables, recipes, selection and file time.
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

    /// Its records with their subrepos' names, after the others of their version, which a transitional deb may follow from.
    pub fn records(&self) -> Vec<(&str, &PackageRecord)> {
        let subrepos =
            self.packages.chunk_by(|a, b| std::ptr::eq(a.published, b.published)).map(|all| all[0].published);
        let all =
            subrepos.flat_map(|published| published.subrepo.records().iter().map(|record| (published.name, &**record)));
        let beside = all.filter(|(_, record)| record.is_in_release(&self.recorded.version));
        beside.chain(self.packages.iter().map(|chosen| (chosen.published.name, chosen.record))).collect()
    }

    /// Gives each kept package the file time that it was packed with.
    pub fn restore_file_times(&self, artifacts: &mut [Artifact]) {
        let kept = self.packages.iter().filter(|chosen| chosen.record.identity.version != self.recorded.version);
        let times: HashMap<(&str, &str), Option<u32>> = kept
            .map(|chosen| ((chosen.published.name, &*chosen.record.identity.name), chosen.source_date_epoch))
            .collect();
        for Artifact { subrepo, package, .. } in artifacts {
            if let Some(time) = times.get(&(subrepo.as_str(), package.name.as_str())) {
                package.file_time = time.unwrap_or_else(|| package.version.file_time());
            }
        }
    }

    /// The targets to build. A tarball or wheel without a target needs all of its version's.
    pub fn targets(&self) -> BTreeSet<Target> {
        let beside = |chosen: &Chosen<'_>| {
            let records = chosen.published.subrepo.records().iter();
            let same_version = records.filter(|record| record.is_in_release(&self.recorded.version));
            same_version.filter_map(|record| record.target()).collect::<BTreeSet<_>>()
        };
        let of_all = self
            .packages
            .iter()
            .filter(|chosen| chosen.published.subrepo.kind.manager().is_none() && chosen.record.target().is_none());
        let built: BTreeSet<Target> =
            self.packages.iter().filter_map(|chosen| chosen.record.target()).chain(of_all.flat_map(beside)).collect();
        // Any one target's build gives the host packages.
        if built.is_empty() { self.packages.iter().flat_map(beside).take(1).collect() } else { built }
    }
}

pub fn batches<'a>(
    repository: &Repository<'_>,
    subrepos: &'a [PublishedSubrepo<'a>],
    product: &WorkspaceProduct<'_>,
    filter: &Filter,
) -> Result<Vec<Batch<'a>>> {
    let ours = |published: &'a PublishedSubrepo<'a>| {
        published.subrepo.records().iter().map(AsRef::as_ref).filter(move |record| product.includes(published, record))
    };
    filter.check_names(subrepos.iter().flat_map(ours).map(|record| &record.identity.name))?;
    let (mut batches, mut seen) = (BTreeMap::<_, Batch<'a>>::new(), BTreeSet::new());
    for of_publication in subrepos.chunk_by(|a, b| a.publication == b.publication) {
        let filter = &mut filter.clone();
        filter.select_release(of_publication.iter().map(|published| &published.subrepo));
        let fitting = of_publication
            .iter()
            .flat_map(|published| ours(published).filter(|record| is_selected(filter, published.name, record)));
        let newest = fitting.map(|record| filter.release_of(record)).max_by(|a, b| VersionOrder::Dpkg.compare(a, b));
        let Some((native, version)) = newest.and_then(|native| Some((native, Version::from_native(native)?))) else {
            continue;
        };
        let (of_release, mut of_earlier) = (statements(repository, of_publication, native)?, HashMap::new());
        for published in of_publication {
            let records: Vec<&PackageRecord> = ours(published).filter(|record| record.is_in_release(native)).collect();
            let provides = ProvidesIndex::new(
                published.subrepo.kind.version_order(),
                records.iter().map(|record| &record.identity),
            );
            let named: Vec<usize> =
                (0..records.len()).filter(|&index| is_selected(filter, published.name, records[index])).collect();
            // A promoted package is the same file in two channels.
            for record in provides
                .closure(named)
                .into_iter()
                .map(|index| records[index])
                .filter(|record| seen.insert((published.name, &record.path, entry_digest(record))))
            {
                let own = record.identity.version.as_str();
                if own != native && !of_earlier.contains_key(own) {
                    of_earlier.insert(own, statements(repository, of_publication, own)?);
                }
                let first = of_earlier.get(own).and_then(|statements| statements.get(&record.sha256));
                let source_date_epoch =
                    first.map(|first| first.parameters()).transpose()?.and_then(|asked| asked.source_date_epoch);
                let statement = of_release.get(&record.sha256).or(first).cloned();
                let asked = statement.as_ref().map(|statement| statement.parameters()).transpose()?.unwrap_or_default();
                let recorded = Recorded {
                    version: native.into(),
                    vars: asked.vars,
                    recipes: asked.recipes,
                    source_date_epoch: asked.source_date_epoch,
                    only: asked.only,
                };
                let batch =
                    batches.entry(recorded.clone()).or_insert(Batch { version, recorded, packages: Vec::new() });
                batch.packages.push(Chosen { published, record, statement, source_date_epoch });
            }
        }
    }
    if batches.is_empty() {
        let known: BTreeSet<&String> = subrepos.iter().flat_map(ours).map(|record| &record.identity.version).collect();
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
pub fn left_out(subrepos: &[PublishedSubrepo<'_>], batches: &[Batch<'_>], filter: &Filter) -> BTreeSet<String> {
    let chosen = batches.iter().flat_map(|batch| &batch.packages);
    let chosen: BTreeSet<Digest> = chosen.map(|chosen| entry_digest(chosen.record)).collect();
    let mut paths = BTreeSet::new();
    for published in subrepos.iter().filter(|published| published.name != PROVENANCE_SUBREPO) {
        let selected =
            published.subrepo.newest().into_iter().filter(|record| is_selected(filter, published.name, record));
        let others = selected.filter(|record| !chosen.contains(&entry_digest(record)));
        paths.extend(others.map(|record| published.path(&record.path)));
    }
    paths
}

/// The statement of the run that first published each file, by the file's digest.
fn statements(
    repository: &Repository<'_>,
    of_publication: &[PublishedSubrepo<'_>],
    version: &str,
) -> Result<HashMap<Digest, Rc<Statement>>> {
    let mut found = HashMap::new();
    for documents in of_publication.iter().filter(|published| published.name == PROVENANCE_SUBREPO) {
        for record in documents.subrepo.statements().filter(|record| record.identity.version == version) {
            let statement = Rc::new(repository.statement(&documents.path(&record.path))?);
            for subject in &statement.subject {
                found.entry(subject.digest.sha256).or_insert_with(|| statement.clone());
            }
        }
    }
    Ok(found)
}
