//! Copies one version and its dependencies to another channel, byte for byte.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::change::{ChannelChange, commit_change};
use super::copy_records::RecordCopier;
use crate::model::{Channel, Context, Error, Progress, Result, VersionOrder, wording};
use crate::provenance::PROVENANCE_SUBREPO;
use crate::repo::publish::Publisher;
use crate::repo::resolve::{Filter, ProvidesIndex, Query, UnindexedVersion};
use crate::repo::state::{PackageRecord, Publication, Subrepo, SubrepoKind, package_subrepos, versions_built};
use crate::workspace::Matrix;

pub fn check_channels(from: &Publication, to: Channel) -> Result<()> {
    match *from == Publication::Channel(to) {
        true => Err(Error::input(format!("`{to}` cannot be promoted to itself"))
            .help("name two channels: rockpkg repo promote staging stable")),
        false => Ok(()),
    }
}

/// The query names the version. A version without a release means its highest release.
pub fn promote(
    publisher: &Publisher<'_>,
    matrix: Option<&Matrix>,
    from: &Publication,
    to: Channel,
    query: &Query,
    dry_run: bool,
) -> Result<ChannelChange> {
    let version = query.version.as_deref().unwrap_or_default();
    let repository = &publisher.repository;
    let (_, snapshot) = repository.required_head(from)?;
    let mut subrepos = repository.subrepos(from, &snapshot)?;
    let documents = subrepos.remove(PROVENANCE_SUBREPO);
    let mut filter = query.resolve(matrix, Some(&repository.settings), package_subrepos(snapshot.kinds()))?;
    filter.select_release(subrepos.values());
    subrepos.retain(|name, _| filter.takes_distro(name));
    let (mut draft, mut copier) = (publisher.draft(to)?, RecordCopier::new(repository.storage, from));
    let (mut versions, mut dependencies) = (BTreeSet::new(), DependencyNotes::default());
    for (name, subrepo) in &subrepos {
        let records = of_version(name, subrepo, &filter);
        if records.is_empty() {
            continue;
        } else if records.iter().any(|record| subrepo.unindexed.contains(&record.path)) {
            let why = wording::list(UnindexedVersion::of(snapshot.channel, [(name, subrepo)]), "\n");
            return Err(Error::input(format!(
                "{version} is not complete in `{from}`, so no client can have tested it"
            ))
            .help(why));
        }
        let unmet_before = unmet(draft.open(name, subrepo.kind)?, subrepo);
        let needed = lacking(&records, subrepo, false, draft.open(name, subrepo.kind)?);
        // The source's later releases do not come along.
        let alone = |record: &PackageRecord| Arc::new(record.with_last_release(&record.identity.version));
        for record in &records {
            copier.add(&mut draft, name, &alone(record))?;
        }
        for record in &needed {
            copier.add(&mut draft, name, &alone(record)).context(|| format!("{version} needs {}", record.identity))?;
        }
        dependencies.carried.extend(needed.iter().map(|record| record.identity.to_string()));
        versions.extend(versions_built(records.iter().chain(&needed).copied()).into_iter().map(String::as_str));

        let promoted = draft.open(name, subrepo.kind)?;
        promoted.keep_until(records.iter().map(|record| (&*record.path, filter.release_of(record))));
        promoted.take_additional(subrepo, records.iter().chain(&needed).copied());
        promoted.update_index();
        let mut served = records;
        served.retain(|record| !promoted.unindexed.contains(&record.path));
        if let Some(record) = lacking(&served, subrepo, false, promoted).first() {
            let message = format!("{version} needs {}, which `{to}` could not index", record.identity);
            return Err(Error::input(message).help(wording::list(UnindexedVersion::of(to, [(name, &*promoted)]), "\n")));
        }
        dependencies.note_unmet(name, &served, subrepo, promoted, &unmet_before);
    }
    if draft.subrepos.is_empty() {
        let known: BTreeSet<&String> =
            subrepos.values().flat_map(Subrepo::records).map(|record| &record.identity.version).collect();
        return Err(Error::input(format!("`{from}` has no version {version}"))
            .help(format!("it has {}", wording::some_of(known.into_iter().rev(), 8))));
    } else if let Some(word) = filter.unused_distro(&draft.subrepos.keys().map(String::as_str).collect()) {
        return Err(Error::input(format!("`{from}` has no version {version} for `{word}`"))
            .help("build it for that distro first, or take the word out of `--distro`; nothing was promoted"));
    }
    for record in
        documents.iter().flat_map(Subrepo::records).filter(|record| versions.contains(&*record.identity.version))
    {
        draft.open(PROVENANCE_SUBREPO, SubrepoKind::Provenance)?;
        copier.add(&mut draft, PROVENANCE_SUBREPO, record)?;
    }
    draft.check_system_paths()?;
    dependencies.report(publisher.progress, version, from, to);
    commit_change(publisher, &mut draft, &format!("promote {version} from {from}"), dry_run)
}

/// What the user is told of the promoted version's dependencies.
#[derive(Default)]
struct DependencyNotes {
    /// Packages of other versions that were promoted with it.
    carried: BTreeSet<String>,
    /// Packages that it needs, and that the source has not indexed.
    left: BTreeSet<String>,
    /// Dependencies that the destination met before, and no longer does.
    broken: BTreeSet<String>,
}

impl DependencyNotes {
    fn note_unmet(
        &mut self,
        name: &str,
        served: &[&Arc<PackageRecord>],
        from: &Subrepo,
        promoted: &Subrepo,
        unmet_before: &BTreeSet<String>,
    ) {
        let unindexed = lacking(served, from, true, promoted);
        self.left.extend(unindexed.iter().map(|record| format!("{} for {name}", record.identity)));
        if unindexed.is_empty() {
            self.broken.extend(unmet(promoted, from).difference(unmet_before).map(|need| format!("{need} on {name}")));
        }
    }

    fn report(&self, progress: &dyn Progress, version: &str, from: &Publication, to: Channel) {
        if !self.carried.is_empty() {
            progress.note(&format!("{version} takes along what it needs: {}", wording::some_of(&self.carried, 8)));
        }
        if !self.left.is_empty() {
            progress.warn(&format!(
                "{version} needs {}, which `{from}` has not indexed\ncomplete that there, and promote again",
                wording::some_of(&self.left, 8)
            ));
        }
        if !self.broken.is_empty() {
            progress.warn(&format!(
                "with {version}, `{to}` does not meet these needs: {}\nadd or promote packages that fit, or roll back",
                wording::some_of(&self.broken, 8)
            ));
        }
    }
}

fn of_version<'a>(name: &str, subrepo: &'a Subrepo, filter: &'a Filter) -> Vec<&'a Arc<PackageRecord>> {
    let mut records: Vec<_> = subrepo.records().iter().filter(|record| filter.takes(name, record)).collect();
    let mut highest = BTreeMap::<(&String, Option<&String>), &str>::new();
    // All packages of one build share a release. Imported packages each have their own.
    let family = |record: &'a PackageRecord| {
        record
            .built
            .as_ref()
            .map_or((&record.identity.name, Some(&record.identity.arch)), |built| (&built.product, None))
    };
    for &record in &records {
        let version = highest.entry(family(record)).or_insert(filter.release_of(record));
        *version =
            std::cmp::max_by(*version, filter.release_of(record), |a, b| subrepo.kind.version_order().compare(a, b));
    }
    records.retain(|&record| highest[&family(record)] == filter.release_of(record));
    records
}

/// The packages of `from` that `users` need, directly or not, and that the destination's index does not provide.
fn lacking<'a>(
    users: &[&'a Arc<PackageRecord>],
    from: &'a Subrepo,
    with_unindexed: bool,
    destination: &Subrepo,
) -> Vec<&'a Arc<PackageRecord>> {
    let candidates = from.records().iter().filter(|record| with_unindexed || !from.unindexed.contains(&record.path));
    let mut found = BTreeMap::new();
    // A package for every CPU needs its dependencies on each of them.
    for arch in from.architectures().into_iter().filter(|arch| *arch != "src") {
        let fits = |record: &PackageRecord| record.identity.arch == arch || record.identity.fits_every_arch();
        let mut source: Vec<&Arc<PackageRecord>> = users.iter().copied().filter(|record| fits(record)).collect();
        let start = source.len();
        source.extend(candidates.clone().filter(|record| fits(record)));
        let present = destination.indexed().filter(|record| fits(record));
        let all = source.iter().copied().chain(present).map(Arc::as_ref);
        let closure = ProvidesIndex::of_records(destination.kind.version_order(), all)
            .closure_beside(0..start, |index| index >= source.len());
        found.extend(closure.range(start..).map(|&index| (&source[index].path, source[index])));
    }
    found.into_values().collect()
}

/// The newest packages' unmet dependencies on names that either subrepo ever had. apt takes only the newest version of a name.
fn unmet(subrepo: &Subrepo, from: &Subrepo) -> BTreeSet<String> {
    let (order, newest) = (subrepo.kind.version_order(), subrepo.newest());
    let provides = match order {
        VersionOrder::Dpkg => ProvidesIndex::of_records(order, newest.iter().copied()),
        _ => ProvidesIndex::of_records(order, subrepo.indexed().map(Arc::as_ref)),
    };
    let names: HashSet<&str> = subrepo.ever_published().chain(from.ever_published()).map(|(name, _)| name).collect();
    let mut needs = BTreeSet::new();
    for user in newest.iter().map(|record| &record.identity).filter(|user| user.arch != "src") {
        let ours = user.depends.iter().filter(|choices| choices.iter().all(|wanted| names.contains(&*wanted.name)));
        let lacking = ours.filter(|choices| !provides.meets(user, choices));
        needs.extend(lacking.map(|choices| format!("{user} needs {}", wording::list(choices, " or "))));
    }
    needs
}
