//! Gives a channel the very bytes of one version of another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Change, Relisting, conclude, publishing};
use crate::model::{Channel, Error, Result, wording};
use crate::ops::{Filter, Held, Setup};
use crate::repo::{Area, Offers, Record, Shelf, ShelfKind, provenance};

/// The filter has the version. Given without a release, it means the highest one.
pub fn promote(setup: &Setup<'_>, from: &Area, to: Channel, filter: &Filter, dry_run: bool) -> Result<Change> {
    let version = filter.version.as_deref().unwrap_or_default();
    if *from == Area::Channel(to) {
        return Err(Error::input(format!("`{to}` cannot be promoted to itself"))
            .help("name two channels: rockpkg repo promote staging stable"));
    }
    publishing(setup, &*setup.site()?, None, &[], dry_run, |publisher| {
        let repository = &publisher.repository;
        let (_, snapshot) = repository.required_head(from)?;
        let mut shelves = repository.shelves(from, &snapshot)?;
        let documents = shelves.remove(provenance::SHELF);
        filter.check_distros(shelves.keys())?;
        shelves.retain(|name, _| filter.takes_distro(name));
        let (mut draft, mut relisting) = (publisher.draft(to)?, Relisting::new(repository.place, from));
        let mut versions = BTreeSet::new();
        for (name, shelf) in &shelves {
            let records = of_version(shelf, filter);
            versions.extend(provenance::versions_built(records.clone()));
            if records.iter().any(|record| shelf.held.contains(&record.path)) {
                let why = wording::list(Held::of(snapshot.channel, [(name, shelf)]), "\n");
                return Err(Error::input(format!(
                    "{version} is not complete in `{from}`, so no client can have tested it"
                ))
                .help(why));
            }
            for record in records {
                draft.open(name, shelf.kind)?;
                relisting.add(&mut draft, name, record)?;
            }
        }
        if draft.shelves.is_empty() {
            let known: BTreeSet<&String> =
                shelves.values().flat_map(Shelf::records).map(|record| &record.identity.version).collect();
            return Err(Error::input(format!("`{from}` has no version {version}"))
                .help(format!("it has {}", wording::some_of(known.into_iter().rev(), 8))));
        }
        for record in
            documents.iter().flat_map(Shelf::records).filter(|record| versions.contains(&record.identity.version))
        {
            draft.open(provenance::SHELF, ShelfKind::Tarball)?;
            relisting.add(&mut draft, provenance::SHELF, record)?;
        }
        conclude(publisher, &mut draft, &format!("promote {version} from {from}"), dry_run)
    })
}

/// The version's packages, and those of the shelf that they pin.
fn of_version<'a>(shelf: &'a Shelf, filter: &Filter) -> Vec<&'a Arc<Record>> {
    let (format, records) = (shelf.kind.format(), shelf.records());
    let mut highest = BTreeMap::<(&String, Option<&String>), &String>::new();
    // All of our own packages are one release; another tool's have a release each.
    let family = |record: &'a Record| {
        record.own.as_ref().map_or((&record.identity.name, Some(&record.identity.arch)), |own| (&own.product, None))
    };
    for record in records.iter().filter(|record| filter.takes(record)) {
        let version = highest.entry(family(record)).or_insert(&record.identity.version);
        *version = std::cmp::max_by(*version, &record.identity.version, |a, b| format.compare(a, b));
    }
    let is_chosen = |index: &usize| {
        filter.takes(&records[*index]) && *highest[&family(&records[*index])] == records[*index].identity.version
    };
    let offers = Offers::new(format, records.iter().map(|record| &record.identity));
    let mut chosen: BTreeSet<usize> = (0..records.len()).filter(is_chosen).collect();
    let mut left: Vec<usize> = chosen.iter().copied().collect();
    while let Some(user) = left.pop().map(|index| &records[index].identity) {
        let pins = user.depends.iter().flatten().filter(|wanted| wanted.is_pinned());
        left.extend(pins.flat_map(|pin| offers.meeting(user, pin)).filter(|&index| chosen.insert(index)));
    }
    chosen.into_iter().map(|index| &records[index]).collect()
}
