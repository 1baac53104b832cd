//! Takes packages out of a channel. Their files stay until a prune.

use std::collections::BTreeSet;

use super::{Change, conclude, once, publishing};
use crate::model::{Channel, Digest, Error, Result, wording};
use crate::ops::{Filter, Setup};
use crate::repo::{Publisher, REMOVAL, Record, Shelf, broken_pins, package_shelves};

pub fn remove(
    setup: &Setup<'_>,
    channel: Channel,
    filter: &Filter,
    with_dependents: bool,
    dry_run: bool,
) -> Result<Change> {
    if filter.names.is_empty() && filter.targets.is_empty() && filter.version.is_none() {
        return Err(Error::input("`--gfx all` alone would remove every package")
            .help("name the targets to retire; to empty the channel, pass the name '*'"));
    }
    let globs = Vec::from_iter(filter.names.iter().map(|glob| glob.glob().glob()));
    let request =
        Digest::of_value(&(REMOVAL, globs, &filter.targets, &filter.distros, &filter.version, with_dependents));
    let remove = |publisher: &Publisher<'_>| {
        let mut draft = publisher.draft(channel)?;
        publisher.repository.required_head(&draft.area)?;
        draft.open_all()?;
        filter.check_distros(draft.shelves.keys())?;
        filter.check_names(draft.shelves.values().flat_map(Shelf::records).map(|record| &record.identity.name))?;
        let mut names = BTreeSet::new();
        for (distro, shelf) in package_shelves(&mut draft.shelves).filter(|(distro, _)| filter.takes_distro(distro)) {
            let chosen: Vec<&Record> =
                shelf.records().iter().map(AsRef::as_ref).filter(|record| filter.takes(record)).collect();
            names.extend(chosen.iter().map(|record| record.identity.name.clone()));
            let mut doomed = chosen.iter().map(|record| record.path.clone()).collect();
            // The packages for every target go with a target that is retired.
            let stands_for_all = |record: &Record| {
                !filter.targets.is_empty() && record.own.as_ref().is_some_and(|own| own.is_meta && own.target.is_none())
            };
            shelf.doom_dependents(&mut doomed, |record| with_dependents || stands_for_all(record));
            take_off(shelf, &doomed).map_err(|error| error.within(distro))?;
        }
        if names.is_empty() {
            return Err(Error::input(format!("no package of `{channel}` fits"))
                .help("`rockpkg repo list` shows the names and versions"));
        }
        draft.drop_unneeded_provenance();
        conclude(publisher, &mut draft, &format!("{REMOVAL} {}", wording::some_of(names, 3)), dry_run)
    };
    publishing(setup, &*setup.site()?, None, &[], dry_run, |publisher| {
        once(publisher, channel, request, dry_run, remove)
    })
}

/// Refuses to leave anything that can be installed now, and could not afterwards.
pub(super) fn take_off(shelf: &mut Shelf, doomed: &BTreeSet<String>) -> Result<()> {
    let stranded: Vec<String> = shelf
        .stranded_by(doomed)
        .iter()
        .map(|(record, needed)| format!("{} needs {}", record.identity, wording::list(*needed, " or ")))
        .collect();
    if !stranded.is_empty() {
        return Err(Error::input(format!("other packages depend on these: {}", wording::some_of(stranded, 3)))
            .help("name those too, or pass `--with-dependents`; nothing was removed"));
    }
    let broken = |shelf: &Shelf| {
        broken_pins(shelf)
            .iter()
            .map(|broken| format!("{} needs {}", broken.record.identity, broken.pin))
            .collect::<BTreeSet<_>>()
    };
    let before = broken(shelf);
    shelf.remove(doomed);
    shelf.settle();
    match &broken(shelf) - &before {
        newly if newly.is_empty() => Ok(()),
        newly => Err(Error::input(format!(
            "older versions would become the newest, and apt could not install them: {}",
            wording::some_of(newly, 3)
        ))
        .help("remove the whole version with `--version V`, or every version of these names; nothing was removed")),
    }
}
