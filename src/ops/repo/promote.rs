//! Gives a channel the very bytes of one version of another, and what that version needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::{Change, Relisting, conclude, publishing};
use crate::model::{Channel, Context, Error, Format, Result, wording};
use crate::ops::{Filter, Held, Query, Setup};
use crate::repo::{Area, Offers, Record, Shelf, ShelfKind, provenance};

/// The query has the version. Given without a release, it means the highest one.
pub fn promote(setup: &Setup<'_>, from: &Area, to: Channel, query: &Query, dry_run: bool) -> Result<Change> {
    let version = query.version.as_deref().unwrap_or_default();
    if *from == Area::Channel(to) {
        return Err(Error::input(format!("`{to}` cannot be promoted to itself"))
            .help("name two channels: rockpkg repo promote staging stable"));
    }
    publishing(setup, &*setup.site()?, None, &[], dry_run, |publisher| {
        let repository = &publisher.repository;
        let (_, snapshot) = repository.required_head(from)?;
        let mut shelves = repository.shelves(from, &snapshot)?;
        let documents = shelves.remove(provenance::SHELF);
        let filter = query.resolve(setup, Some(&repository.settings), shelves.keys())?;
        shelves.retain(|name, _| filter.takes_distro(name));
        let (mut draft, mut relisting) = (publisher.draft(to)?, Relisting::new(repository.place, from));
        let (mut versions, mut carried) = (BTreeSet::new(), BTreeSet::new());
        let (mut left, mut broken) = (BTreeSet::new(), BTreeSet::new());
        for (name, shelf) in &shelves {
            let records = of_version(name, shelf, &filter);
            if records.is_empty() {
                continue;
            } else if records.iter().any(|record| shelf.held.contains(&record.path)) {
                let why = wording::list(Held::of(snapshot.channel, [(name, shelf)]), "\n");
                return Err(Error::input(format!(
                    "{version} is not complete in `{from}`, so no client can have tested it"
                ))
                .help(why));
            }
            let unmet_before = unmet(draft.open(name, shelf.kind)?, shelf);
            let needed = lacking(&records, shelf, false, draft.open(name, shelf.kind)?);
            for record in &records {
                relisting.add(&mut draft, name, record)?;
            }
            for record in &needed {
                relisting.add(&mut draft, name, record).context(|| format!("{version} needs {}", record.identity))?;
            }
            carried.extend(needed.iter().map(|record| record.identity.to_string()));
            versions.extend(provenance::versions_built(records.iter().chain(&needed).copied()));

            let promoted = draft.open(name, shelf.kind)?;
            promoted.settle();
            let mut served = records;
            served.retain(|record| !promoted.held.contains(&record.path));
            if let Some(record) = lacking(&served, shelf, false, promoted).first() {
                let message = format!("{version} needs {}, which `{to}` could not index", record.identity);
                return Err(Error::input(message).help(wording::list(Held::of(to, [(name, &*promoted)]), "\n")));
            }
            let held = lacking(&served, shelf, true, promoted);
            left.extend(held.iter().map(|record| format!("{} for {name}", record.identity)));
            if held.is_empty() {
                broken.extend(unmet(promoted, shelf).difference(&unmet_before).map(|need| format!("{need} on {name}")));
            }
        }
        if draft.shelves.is_empty() {
            let known: BTreeSet<&String> =
                shelves.values().flat_map(Shelf::records).map(|record| &record.identity.version).collect();
            return Err(Error::input(format!("`{from}` has no version {version}"))
                .help(format!("it has {}", wording::some_of(known.into_iter().rev(), 8))));
        } else if let Some(word) = filter.unused_distro(&draft.shelves.keys().map(String::as_str).collect()) {
            return Err(Error::input(format!("`{from}` has no version {version} for `{word}`"))
                .help("build it for that distro first, or take the word out of `--distro`; nothing was promoted"));
        }
        for record in
            documents.iter().flat_map(Shelf::records).filter(|record| versions.contains(&record.identity.version))
        {
            draft.open(provenance::SHELF, ShelfKind::Tarball)?;
            relisting.add(&mut draft, provenance::SHELF, record)?;
        }
        if !carried.is_empty() {
            setup.progress.note(&format!("{version} takes along what it needs: {}", wording::some_of(carried, 8)));
        }
        if !left.is_empty() {
            setup.progress.warn(&format!(
                "{version} needs {}, which `{from}` has not indexed\ncomplete that there, and promote again",
                wording::some_of(left, 8)
            ));
        }
        if !broken.is_empty() {
            setup.progress.warn(&format!(
                "with {version}, `{to}` does not meet these needs: {}\nadd or promote packages that fit, or roll back",
                wording::some_of(broken, 8)
            ));
        }
        conclude(publisher, &mut draft, &format!("promote {version} from {from}"), dry_run)
    })
}

fn of_version<'a>(name: &str, shelf: &'a Shelf, filter: &Filter) -> Vec<&'a Arc<Record>> {
    let mut records: Vec<_> = shelf.records().iter().filter(|record| filter.takes(name, record)).collect();
    let mut highest = BTreeMap::<(&String, Option<&String>), &String>::new();
    // All of our own packages are one release; another tool's have a release each.
    let family = |record: &'a Record| {
        record.own.as_ref().map_or((&record.identity.name, Some(&record.identity.arch)), |own| (&own.product, None))
    };
    for &record in &records {
        let version = highest.entry(family(record)).or_insert(&record.identity.version);
        *version = std::cmp::max_by(*version, &record.identity.version, |a, b| shelf.kind.format().compare(a, b));
    }
    records.retain(|&record| *highest[&family(record)] == record.identity.version);
    records
}

/// The packages of `from` that the `users` need, directly or not, where the destination's index offers nothing.
fn lacking<'a>(
    users: &[&'a Arc<Record>],
    from: &'a Shelf,
    with_held: bool,
    destination: &Shelf,
) -> Vec<&'a Arc<Record>> {
    let candidates = from.records().iter().filter(|record| with_held || !from.held.contains(&record.path));
    let mut found = BTreeMap::new();
    // A package for every CPU needs its dependencies on each of them.
    for arch in from.architectures().into_iter().filter(|arch| *arch != "src") {
        let fits = |record: &Record| record.identity.arch == arch || record.identity.fits_every_arch();
        let mut source: Vec<&Arc<Record>> = users.iter().copied().filter(|record| fits(record)).collect();
        let start = source.len();
        source.extend(candidates.clone().filter(|record| fits(record)));
        let present = destination.indexed().filter(|record| fits(record));
        let all = source.iter().copied().chain(present).map(Arc::as_ref);
        let closure =
            Offers::of_records(destination.kind.format(), all).closure_beside(0..start, |index| index >= source.len());
        found.extend(closure.range(start..).map(|&index| (&source[index].path, source[index])));
    }
    found.into_values().collect()
}

/// What the newest packages need in vain, of names that either shelf has or had. apt takes only the newest version of a name.
fn unmet(shelf: &Shelf, from: &Shelf) -> BTreeSet<String> {
    let (format, newest) = (shelf.kind.format(), shelf.newest());
    let offers = match format {
        Format::Deb => Offers::of_records(format, newest.iter().copied()),
        _ => Offers::of_records(format, shelf.indexed().map(Arc::as_ref)),
    };
    let names: HashSet<&str> = shelf.ever_published().chain(from.ever_published()).map(|(name, _)| name).collect();
    let mut needs = BTreeSet::new();
    for user in newest.iter().map(|record| &record.identity).filter(|user| user.arch != "src") {
        let ours = user.depends.iter().filter(|choices| choices.iter().all(|wanted| names.contains(&*wanted.name)));
        let lacking = ours.filter(|choices| !offers.meets(user, choices));
        needs.extend(lacking.map(|choices| format!("{user} needs {}", wording::list(choices, " or "))));
    }
    needs
}
