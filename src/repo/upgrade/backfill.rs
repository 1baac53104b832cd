//! Makes the path log's entries for packages that are in no log, as those that rockpkg 0.2.0 published are.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::BufReader;

use crate::inspect;
use crate::model::{Format, Hashing, Progress, Result, Target, Version, unless_damaged};
use crate::plan::Plan;
use crate::repo::state::{
    BuiltDetails, ListedFile, LogWriter, OwnedPath, PackageFacts, PackageRecord, PathEntry, PathLog, Publication,
    Repository, Role, Subrepo,
};
use crate::split::alternatives;

pub struct Backfill<'a> {
    pub plan: &'a Plan<'a>,
    pub repository: &'a Repository<'a>,
    pub progress: &'a dyn Progress,
}

/// One distro's subrepo in one channel.
pub type InChannel<'a> = (&'a Publication, &'a Subrepo);

impl Backfill<'_> {
    /// The entries that the first of `logs` must gain, so that together they have all that `build` put into the subrepos.
    pub fn entries(&self, name: &str, subrepos: &[InChannel<'_>], logs: &[PathLog]) -> Result<Vec<PathEntry>> {
        let mut seen: HashSet<(&str, &str)> =
            logs.iter().flat_map(PathLog::entries).map(|entry| (&*entry.name, &*entry.version)).collect();
        let (mut present, mut retired) = (Vec::new(), Vec::new());
        for &(publication, subrepo) in subrepos {
            let built = subrepo.records().iter().filter(|record| record.built.is_some());
            let unseen = built.filter(|&record| seen.insert((&record.identity.name, &record.identity.version)));
            present.extend(unseen.filter(|record| self.may_clash(record)).map(|record| (publication, record)));
        }
        for &(publication, subrepo) in subrepos {
            let built = subrepo.retired().iter().filter(|old| old.fingerprint.is_some());
            let unseen = built.filter(|&old| seen.insert((&old.name, &old.version)));
            retired.push((publication, BTreeMap::from_iter(unseen.map(|old| (old.path.as_str(), old)))));
        }
        let names = present.iter().map(|(_, record)| &record.identity.name);
        let names = names.chain(retired.iter().flat_map(|(_, all)| all.values()).map(|old| &old.name));
        let names: HashSet<&str> = names.map(String::as_str).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }

        self.progress.note(&format!("{name}: reading the paths of earlier packages, which is needed once"));
        let mut writer = LogWriter::after(&logs[0], |name| names.contains(name));
        let format = subrepos[0].1.kind.format();
        let mut add = |publication: &Publication, record: &PackageRecord| -> Result<()> {
            let Some(built) = &record.built else { return Ok(()) };
            let files = match format {
                Some(Format::Deb) => self.deb_paths(&publication.path(&format!("{name}/{}", record.path)), record)?,
                _ => Some(rpm_paths(record)),
            };
            let facts = PackageFacts { has_unknown_paths: files.is_none() && !built.is_meta, ..facts(record, built) };
            let paths = with_alternatives(files.unwrap_or_default(), built);
            writer.add(&record.identity.name, &record.identity.version, facts, paths);
            Ok(())
        };
        let mut unrecorded = Vec::new();
        for (publication, mut wanted) in retired {
            if !wanted.is_empty() {
                self.repository.visit_past_records(publication, name, |record| {
                    if wanted.remove(record.path.as_str()).is_some() {
                        add(publication, record)?;
                    }
                    Ok(!wanted.is_empty())
                })?;
            }
            unrecorded.extend(wanted.into_values());
        }
        present.into_iter().try_for_each(|(publication, record)| add(publication, record))?;
        // The snapshots that had their records are damaged.
        let product = &self.plan.matrix.name;
        for old in unrecorded.into_iter().filter(|old| old.name.starts_with(product)) {
            let facts = PackageFacts { product: product.clone(), has_unknown_paths: true, ..PackageFacts::default() };
            writer.add(
                &old.name,
                &old.version,
                PackageFacts { target: Target::named_in(&old.name), ..facts },
                [].into(),
            );
        }
        Ok(without_false_alternatives(writer.entries))
    }

    /// Spares reading the debs of series that lie elsewhere.
    fn may_clash(&self, record: &PackageRecord) -> bool {
        let series = Version::from_native(&record.identity.version).map(|version| version.product.series());
        record.built.as_ref().is_some_and(|built| {
            built.product == self.plan.matrix.name
                && (built.is_meta
                    || built.prefix == self.plan.prefix
                    || series == Some(self.plan.version.product.series()))
        })
    }

    /// `None` if the file is gone, or is not the one that was published.
    fn deb_paths(&self, path: &str, record: &PackageRecord) -> Result<Option<Vec<String>>> {
        let storage = self.repository.storage;
        let Some(file) = unless_damaged(storage.open(path))?.flatten() else { return Ok(None) };
        let mut input = BufReader::with_capacity(1 << 17, Hashing::new(file));
        let paths = inspect::deb::file_paths(&mut input);
        std::io::copy(&mut input, &mut std::io::sink())?;
        (input.get_ref().digest() == record.sha256).then_some(paths).transpose()
    }
}

fn rpm_paths(record: &PackageRecord) -> Vec<String> {
    let files = record.index_entry.files().filter(|(_, kind)| *kind == ListedFile::File);
    files.map(|(path, _)| path.into_owned()).collect()
}

/// Records do not say which part a package is, but their names do.
fn facts(record: &PackageRecord, built: &BuiltDetails) -> PackageFacts {
    let (identity, recipe) = (&record.identity, built.recipe.clone().unwrap_or_default());
    let exact =
        identity.depends.iter().flatten().filter(|other| other.is_exact() && other.name.starts_with(&built.product));
    let exact_depends: BTreeSet<String> = exact.map(|other| other.name.clone()).collect();
    let ending = identity.name.strip_prefix(&built.product).unwrap_or_default().replacen(&format!("-{recipe}"), "", 1);
    let role = match built.target {
        _ if built.takeover.is_transitional => Role::Transitional,
        _ if built.debug.is_some() => Role::Other,
        Some(_) => Role::Target,
        None if ending.is_empty() => Role::Newest,
        None if ending.contains("-host") => Role::Host,
        None if ending.contains("-dev") => Role::Dev,
        None if built.is_meta && exact_depends.iter().any(|name| Target::named_in(name).is_some()) => Role::EveryTarget,
        None => Role::Whole,
    };
    PackageFacts {
        product: built.product.clone(),
        prefix: built.prefix.clone(),
        recipe,
        role,
        target: built.target,
        exact_depends,
        obsoletes: built.takeover.obsoletes.clone(),
        has_unknown_paths: false,
    }
}

/// A file under `targets/<gfx>/` has a link at its usual path.
fn with_alternatives(files: Vec<String>, built: &BuiltDetails) -> BTreeSet<OwnedPath> {
    let folder = built.target.map(|target| format!("{}/{}/", built.prefix, alternatives::folder(target)));
    let usual = files.iter().filter_map(|path| path.strip_prefix(folder.as_ref()?));
    let links = usual.map(|path| OwnedPath { path: format!("{}/{path}", built.prefix).into(), is_alternative: true });
    let mut paths: BTreeSet<OwnedPath> = links.collect();
    paths.extend(files.into_iter().map(|path| OwnedPath { path: path.into(), is_alternative: false }));
    paths
}

/// That folder also repeats links and libraries whose usual path is a shared package's file.
fn without_false_alternatives(mut entries: Vec<PathEntry>) -> Vec<PathEntry> {
    let added = entries.iter().flat_map(|entry| &entry.added);
    let files: HashSet<_> = added.filter(|owned| !owned.is_alternative).map(|owned| owned.path.clone()).collect();
    for entry in &mut entries {
        entry.added.retain(|owned| !owned.is_alternative || !files.contains(&owned.path));
    }
    entries
}
