//! Publishes a channel as it is now, under a name whose content never changes, and deletes such a snapshot.

use serde::Serialize;

use super::{Change, Entry, Relisting, conclude, publishing};
use crate::model::{Channel, Error, Result, wording};
use crate::ops::Setup;
use crate::repo::{Area, Garbage};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Named {
    pub url: String,
    #[serde(flatten)]
    pub change: Change,
}

pub fn snapshot(setup: &Setup<'_>, name: &str, channel: Channel) -> Result<Named> {
    let (name, from) = (Area::checked_name(name)?, Area::Channel(channel));
    publishing(setup, &*setup.site()?, None, &[], false, |publisher| {
        publisher.list_if_published(&name)?;
        let repository = &publisher.repository;
        if repository.settings.deleted_snapshots.contains(&name) {
            return Err(Error::input(format!("the snapshot `{name}` was deleted, and a name is never given twice"))
                .help("pick another name"));
        }
        let (_, head) = repository.required_head(&from)?;
        let (mut draft, mut relisting) =
            (publisher.draft_of_named(&name, channel)?, Relisting::new(repository.place, &from));
        for (distro, shelf) in repository.shelves(&from, &head)? {
            draft.open(&distro, shelf.kind)?;
            shelf.indexed().try_for_each(|record| relisting.add(&mut draft, &distro, record))?;
            draft.open(&distro, shelf.kind)?.held.clear();
        }
        let (area, exists) = (draft.area.clone(), repository.settings.snapshots.contains(&name));
        if exists {
            let (_, old) = repository.required_head(&area)?;
            let shelves = repository.shelves(&area, &old)?;
            if old.channel != channel
                || !Entry::only_in(&area, &shelves, &draft.shelves).is_empty()
                || !Entry::only_in(&area, &draft.shelves, &shelves).is_empty()
            {
                return Err(Error::input(format!(
                    "the snapshot `{name}` has other content, and a snapshot never changes"
                ))
                .help("pick another name"));
            }
            draft.shelves.clear();
        } else if draft.shelves.values().all(|shelf| shelf.records().is_empty()) {
            return Err(
                Error::input(format!("`{channel}` has no packages")).help("name another channel with `--channel`")
            );
        }
        publisher.change_journal(|journal| journal.named_snapshot = (!exists).then(|| name.clone()))?;
        let change = conclude(publisher, &mut draft, &format!("{channel} as of snapshot {}", head.id), false)?;
        if !exists {
            publisher.change_settings(None, |settings| settings.snapshots.extend([name.clone()]))?;
        }
        publisher.change_journal(|journal| journal.named_snapshot = None)?;
        Ok(Named { url: format!("{}/{area}", publisher.base_url), change })
    })
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Deleted {
    pub name: String,
    pub dry_run: bool,
    #[serde(flatten)]
    pub garbage: Garbage,
}

/// The name is retired before any file goes, so a second run finishes one that was killed.
pub fn delete(setup: &Setup<'_>, name: &str, dry_run: bool) -> Result<Deleted> {
    let name = Area::checked_name(name)?;
    publishing(setup, &*setup.site()?, None, &[], dry_run, |publisher| {
        let settings = &publisher.repository.settings;
        if !settings.has_given(&name) {
            return Err(Error::input(format!("there is no snapshot `{name}`"))
                .help(wording::suggest(&name, &settings.snapshots)));
        }
        let mut garbage = Garbage::default();
        garbage.add_named(publisher.site, &name)?;
        if !dry_run {
            let is_listed = settings.snapshots.contains(&name);
            publisher.change_journal(|journal| journal.named_snapshot = Some(name.clone()))?;
            if is_listed {
                publisher.change_settings(None, |settings| {
                    settings.deleted_snapshots.extend(settings.snapshots.take(&name));
                })?;
            }
            publisher.site.remove(&garbage.deleted_files)?;
            publisher.finish()?;
            publisher.change_journal(|journal| journal.named_snapshot = None)?;
        }
        Ok(Deleted { name: name.clone(), dry_run, garbage })
    })
}
