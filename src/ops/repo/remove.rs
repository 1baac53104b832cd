//! Takes packages out of a channel. Their files stay until a prune.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, conclude, once, publishing};
use crate::model::{Channel, Digest, Error, Result, wording};
use crate::ops::context::GlobalContext;
use crate::repo::provenance::package_subrepos;
use crate::repo::publish::{Publisher, REMOVAL};
use crate::repo::state::{PackageRecord, Subrepo};
use crate::repo::{Filter, Query, broken_exact_depends};

pub fn remove(
    context: &GlobalContext<'_>,
    channel: Channel,
    query: &Query,
    with_dependents: bool,
    dry_run: bool,
) -> Result<Change> {
    if query.names.is_empty() && query.version.is_none() && (query.gfx.has_all || query.gpus.has_all) {
        return Err(Error::input("`all` as the only choice would remove every package")
            .help("name the targets to retire; to empty the channel, pass the name '*'"));
    }
    let globs = Vec::from_iter(query.names.iter().map(|glob| glob.glob().glob()));
    let cells = [&query.gfx, &query.gpus, &query.distros].map(|words| (&words.named, words.has_all));
    let request = Digest::of_value(&(REMOVAL, globs, cells, &query.version, with_dependents));
    let remove = |publisher: &Publisher<'_>| {
        let mut draft = publisher.draft(channel)?;
        publisher.repository.required_head(&draft.publication)?;
        draft.open_all()?;
        let filter = query.resolve(context, Some(&publisher.repository.settings), draft.subrepos.keys())?;
        check_every_word_selects(&filter, channel, &draft.subrepos)?;
        let mut names = BTreeSet::new();
        for (distro, subrepo) in package_subrepos(&mut draft.subrepos).filter(|(distro, _)| filter.takes_distro(distro))
        {
            let chosen: Vec<&PackageRecord> =
                subrepo.records().iter().map(AsRef::as_ref).filter(|record| filter.takes(distro, record)).collect();
            names.extend(chosen.iter().map(|record| record.identity.name.clone()));
            let mut removed = chosen.iter().map(|record| record.path.clone()).collect();
            // The packages for every target go with a target that is retired.
            let stands_for_all = |record: &PackageRecord| {
                !filter.takes_all_targets()
                    && record.built.as_ref().is_some_and(|built| built.is_meta && built.target.is_none())
            };
            subrepo.add_dependents(&mut removed, |record| with_dependents || stands_for_all(record));
            take_off(subrepo, &removed).map_err(|error| error.within(distro))?;
        }
        draft.drop_unneeded_provenance();
        conclude(publisher, &mut draft, &format!("{REMOVAL} {}", wording::some_of(names, 3)), dry_run)
    };
    publishing(context, &*context.storage()?, None, &[], dry_run, |publisher| {
        once(publisher, channel, request, dry_run, remove)
    })
}

fn check_every_word_selects(filter: &Filter, channel: Channel, subrepos: &BTreeMap<String, Subrepo>) -> Result<()> {
    filter.check_names(subrepos.values().flat_map(Subrepo::records).map(|record| &record.identity.name))?;
    let selected = package_subrepos(subrepos).filter(|(distro, _)| filter.takes_distro(distro));
    let selected: Vec<(&str, &Subrepo)> = selected.map(|(distro, subrepo)| (distro.as_str(), subrepo)).collect();
    filter.check_targets(&Filter::cells(selected.iter().copied()))?;
    let (mut distros, mut names, mut cells) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (distro, subrepo) in selected {
        for record in subrepo.records().iter().filter(|record| filter.takes(distro, record)) {
            distros.insert(distro);
            names.insert(&record.identity.name);
            cells.extend(record.target().map(|target| (distro, target)));
        }
    }
    let unused = filter.unused_name(&names).or(filter.unused_distro(&distros).map(String::as_str));
    let message = match unused {
        _ if names.is_empty() => format!("no package of `{channel}` fits"),
        Some(word) => format!("no package of `{channel}` fits `{word}` and the rest of the selection"),
        None => return filter.check_targets(&cells),
    };
    Err(Error::input(message).help("`rockpkg repo list` shows the names and versions; nothing was removed"))
}

/// Refuses to leave anything that can be installed now, and could not afterwards.
pub(super) fn take_off(subrepo: &mut Subrepo, removed: &BTreeSet<String>) -> Result<()> {
    let stranded: Vec<String> = subrepo
        .stranded_by(removed)
        .iter()
        .map(|(record, needed)| format!("{} needs {}", record.identity, wording::list(*needed, " or ")))
        .collect();
    if !stranded.is_empty() {
        return Err(Error::input(format!("other packages depend on these: {}", wording::some_of(stranded, 3)))
            .help("name those too, or pass `--with-dependents`; nothing was removed"));
    }
    let broken = |subrepo: &Subrepo| {
        broken_exact_depends(subrepo)
            .iter()
            .map(|broken| format!("{} needs {}", broken.record.identity, broken.pin))
            .collect::<BTreeSet<_>>()
    };
    let before = broken(subrepo);
    subrepo.remove(removed);
    subrepo.settle();
    match &broken(subrepo) - &before {
        newly if newly.is_empty() => Ok(()),
        newly => Err(Error::input(format!(
            "older versions would become the newest, and apt could not install them: {}",
            wording::some_of(newly, 3)
        ))
        .help("remove the whole version with `--version V`, or every version of these names; nothing was removed")),
    }
}
