//! Takes packages out of a channel. Their files stay until a prune.

use std::collections::{BTreeMap, BTreeSet};

use super::change::{ChannelChange, commit_change, once};
use crate::model::{Channel, Digest, Error, Result, wording};
use crate::repo::publish::{Publisher, REMOVAL};
use crate::repo::resolve::{Filter, Query, remove_checked};
use crate::repo::state::{PackageRecord, Subrepo, package_subrepos, remove_unused_provenance, versions_built};
use crate::workspace::Matrix;

pub fn check_query(query: &Query) -> Result<()> {
    match query.names.is_empty() && query.version.is_none() && (query.gfx.has_all || query.gpus.has_all) {
        true => Err(Error::input("`all` as the only choice would remove every package")
            .help("name the targets to retire; to empty the channel, pass the name '*'")),
        false => Ok(()),
    }
}

pub fn remove(
    publisher: &mut Publisher<'_>,
    matrix: Option<&Matrix>,
    channel: Channel,
    query: &Query,
    with_dependents: bool,
    dry_run: bool,
) -> Result<ChannelChange> {
    let globs = Vec::from_iter(query.names.iter().map(|glob| glob.glob().glob()));
    let cells = [&query.gfx, &query.gpus, &query.distros].map(|words| (&words.named, words.has_all));
    let request = Digest::of_value(&(REMOVAL, globs, cells, &query.version, with_dependents));
    let remove = |publisher: &Publisher<'_>| {
        let mut draft = publisher.draft(channel)?;
        let (_, head) = publisher.repository.required_head(&draft.publication)?;
        draft.open_all()?;
        let filter = query.resolve(matrix, Some(&publisher.repository.settings), head.kinds())?;
        check_every_word_selects(&filter, channel, &draft.subrepos)?;
        let staying = draft.subrepos.values().flat_map(Subrepo::records);
        let staying =
            staying.filter(|record| query.version.as_ref().is_some_and(|version| !record.has_version(version)));
        let releases: BTreeSet<String> = versions_built(staying).into_iter().cloned().collect();
        // A release that is removed leaves what a later one has kept of it, unless that is named.
        let is_spared = |record: &PackageRecord| {
            query.names.is_empty()
                && record.kept_until().is_some()
                && releases.iter().any(|later| record.is_in_release(later))
        };
        let (mut names, mut spared) = (BTreeSet::new(), BTreeSet::new());
        for (distro, subrepo) in package_subrepos(&mut draft.subrepos).filter(|(distro, _)| filter.takes_distro(distro))
        {
            let selected = subrepo.records().iter().map(AsRef::as_ref).filter(|record| filter.takes(distro, record));
            let (kept, chosen): (Vec<&PackageRecord>, Vec<_>) = selected.partition(|record| is_spared(record));
            spared.extend(kept.iter().map(|record| record.identity.to_string()));
            names.extend(chosen.iter().map(|record| record.identity.name.clone()));
            let mut removed = chosen.iter().map(|record| record.path.clone()).collect();
            // Retiring a target also removes the metapackages that pull in every target.
            let stands_for_all = |record: &PackageRecord| {
                !filter.takes_all_targets()
                    && record.built.as_ref().is_some_and(|built| built.is_meta && built.target.is_none())
            };
            subrepo.add_dependents(&mut removed, |record| with_dependents || stands_for_all(record));
            remove_checked(subrepo, &removed).map_err(|error| error.within(distro))?;
        }
        if !spared.is_empty() {
            publisher
                .progress
                .note(&format!("a later release has kept these, so they stay: {}", wording::some_of(spared, 6)));
        }
        remove_unused_provenance(&mut draft.subrepos);
        commit_change(publisher, &mut draft, &format!("{REMOVAL} {}", wording::some_of(names, 3)), dry_run)
    };
    once(publisher, channel, request, dry_run, remove)
}

fn check_every_word_selects(filter: &Filter, channel: Channel, subrepos: &BTreeMap<String, Subrepo>) -> Result<()> {
    filter.check_names(subrepos.values().flat_map(Subrepo::records).map(|record| &record.identity.name))?;
    let selected = package_subrepos(subrepos).filter(|(distro, _)| filter.takes_distro(distro));
    let selected: Vec<(&str, &Subrepo)> = selected.map(|(distro, subrepo)| (distro.as_str(), subrepo)).collect();
    filter.check_targets(&Filter::cells(selected.iter().copied()))?;
    let (mut distros, mut names, mut cells) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
    for (distro, subrepo) in selected {
        for record in subrepo.records().iter().filter(|record| filter.takes(distro, record)) {
            distros.insert(distro);
            names.push(&record.identity.name);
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
