//! Gives a channel the very bytes of one version of another, and what that version needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::change::{ChannelChange, commit_change};
use super::copy_records::RecordCopier;
use crate::model::{Channel, Context, Error, Result, VersionOrder, wording};
use crate::provenance::PROVENANCE_SUBREPO;
use crate::repo::publish::Publisher;
use crate::repo::resolve::{Filter, ProvidesIndex, Query, UnindexedVersion};
use crate::repo::state::{PackageRecord, Publication, Subrepo, SubrepoKind, versions_built};
use crate::workspace::Matrix;

pub fn check_channels(from: &Publication, to: Channel) -> Result<()> {
    match *from == Publication::Channel(to) {
        true => Err(Error::input(format!("`{to}` cannot be promoted to itself"))
            .help("name two channels: rockpkg repo promote staging stable")),
        false => Ok(()),
    }
}

/// The query has the version. Given without a release, it means the highest one.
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
    let filter = query.resolve(matrix, Some(&repository.settings), subrepos.keys())?;
    subrepos.retain(|name, _| filter.takes_distro(name));
    let (mut draft, mut copier) = (publisher.draft(to)?, RecordCopier::new(repository.storage, from));
    let (mut versions, mut carried) = (BTreeSet::new(), BTreeSet::new());
    let (mut left, mut broken) = (BTreeSet::new(), BTreeSet::new());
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
        for record in &records {
            copier.add(&mut draft, name, record)?;
        }
        for record in &needed {
            copier.add(&mut draft, name, record).context(|| format!("{version} needs {}", record.identity))?;
        }
        carried.extend(needed.iter().map(|record| record.identity.to_string()));
        versions.extend(versions_built(records.iter().chain(&needed).copied()));

        let promoted = draft.open(name, subrepo.kind)?;
        promoted.update_index();
        let mut served = records;
        served.retain(|record| !promoted.unindexed.contains(&record.path));
        if let Some(record) = lacking(&served, subrepo, false, promoted).first() {
            let message = format!("{version} needs {}, which `{to}` could not index", record.identity);
            return Err(Error::input(message).help(wording::list(UnindexedVersion::of(to, [(name, &*promoted)]), "\n")));
        }
        let unindexed = lacking(&served, subrepo, true, promoted);
        left.extend(unindexed.iter().map(|record| format!("{} for {name}", record.identity)));
        if unindexed.is_empty() {
            broken.extend(unmet(promoted, subrepo).difference(&unmet_before).map(|need| format!("{need} on {name}")));
        }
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
        documents.iter().flat_map(Subrepo::records).filter(|record| versions.contains(&record.identity.version))
    {
        draft.open(PROVENANCE_SUBREPO, SubrepoKind::Provenance)?;
        copier.add(&mut draft, PROVENANCE_SUBREPO, record)?;
    }
    if !carried.is_empty() {
        publisher.progress.note(&format!("{version} takes along what it needs: {}", wording::some_of(carried, 8)));
    }
    if !left.is_empty() {
        publisher.progress.warn(&format!(
            "{version} needs {}, which `{from}` has not indexed\ncomplete that there, and promote again",
            wording::some_of(left, 8)
        ));
    }
    if !broken.is_empty() {
        publisher.progress.warn(&format!(
            "with {version}, `{to}` does not meet these needs: {}\nadd or promote packages that fit, or roll back",
            wording::some_of(broken, 8)
        ));
    }
    commit_change(publisher, &mut draft, &format!("promote {version} from {from}"), dry_run)
}

fn of_version<'a>(name: &str, subrepo: &'a Subrepo, filter: &Filter) -> Vec<&'a Arc<PackageRecord>> {
    let mut records: Vec<_> = subrepo.records().iter().filter(|record| filter.takes(name, record)).collect();
    let mut highest = BTreeMap::<(&String, Option<&String>), &String>::new();
    // All of our own packages are one release; another tool's have a release each.
    let family = |record: &'a PackageRecord| {
        record
            .built
            .as_ref()
            .map_or((&record.identity.name, Some(&record.identity.arch)), |built| (&built.product, None))
    };
    for &record in &records {
        let version = highest.entry(family(record)).or_insert(&record.identity.version);
        *version =
            std::cmp::max_by(*version, &record.identity.version, |a, b| subrepo.kind.version_order().compare(a, b));
    }
    records.retain(|&record| *highest[&family(record)] == record.identity.version);
    records
}

/// The packages of `from` that the `users` need, directly or not, where the destination's index offers nothing.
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

/// What the newest packages need in vain, of names that either subrepo has or had. apt takes only the newest version of a name.
fn unmet(subrepo: &Subrepo, from: &Subrepo) -> BTreeSet<String> {
    let (order, newest) = (subrepo.kind.version_order(), subrepo.newest());
    let provides_index = match order {
        VersionOrder::Dpkg => ProvidesIndex::of_records(order, newest.iter().copied()),
        _ => ProvidesIndex::of_records(order, subrepo.indexed().map(Arc::as_ref)),
    };
    let names: HashSet<&str> = subrepo.ever_published().chain(from.ever_published()).map(|(name, _)| name).collect();
    let mut needs = BTreeSet::new();
    for user in newest.iter().map(|record| &record.identity).filter(|user| user.arch != "src") {
        let ours = user.depends.iter().filter(|choices| choices.iter().all(|wanted| names.contains(&*wanted.name)));
        let lacking = ours.filter(|choices| !provides_index.meets(user, choices));
        needs.extend(lacking.map(|choices| format!("{user} needs {}", wording::list(choices, " or "))));
    }
    needs
}
