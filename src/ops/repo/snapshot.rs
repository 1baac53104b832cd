//! Publishes a channel as it is now, under a name whose content never changes, and deletes such a snapshot.

use serde::Serialize;

use super::{Change, Entry, Relisting, conclude, publishing};
use crate::model::{Channel, Error, Result, wording};
use crate::ops::context::GlobalContext;
use crate::repo::publish::Garbage;
use crate::repo::state::Publication;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Named {
    pub url: String,
    #[serde(flatten)]
    pub change: Change,
}

pub fn snapshot(context: &GlobalContext<'_>, name: &str, channel: Channel) -> Result<Named> {
    let (name, from) = (Publication::checked_name(name)?, Publication::Channel(channel));
    publishing(context, &*context.storage()?, None, &[], false, |publisher| {
        publisher.list_if_published(&name)?;
        let repository = &publisher.repository;
        if repository.settings.deleted_snapshots.contains(&name) {
            return Err(Error::input(format!("the snapshot `{name}` was deleted, and a name is never given twice"))
                .help("pick another name"));
        }
        let (_, head) = repository.required_head(&from)?;
        let (mut draft, mut relisting) =
            (publisher.draft_of_named(&name, channel)?, Relisting::new(repository.storage, &from));
        for (distro, subrepo) in repository.subrepos(&from, &head)? {
            draft.open(&distro, subrepo.kind)?;
            subrepo.indexed().try_for_each(|record| relisting.add(&mut draft, &distro, record))?;
            draft.open(&distro, subrepo.kind)?.unindexed.clear();
        }
        let (publication, exists) = (draft.publication.clone(), repository.settings.snapshots.contains(&name));
        if exists {
            let (_, old) = repository.required_head(&publication)?;
            let subrepos = repository.subrepos(&publication, &old)?;
            if old.channel != channel
                || !Entry::only_in(&publication, &subrepos, &draft.subrepos).is_empty()
                || !Entry::only_in(&publication, &draft.subrepos, &subrepos).is_empty()
            {
                return Err(Error::input(format!(
                    "the snapshot `{name}` has other content, and a snapshot never changes"
                ))
                .help("pick another name"));
            }
            draft.subrepos.clear();
        } else if draft.subrepos.values().all(|subrepo| subrepo.records().is_empty()) {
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
        Ok(Named { url: format!("{}/{publication}", publisher.base_url), change })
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
pub fn delete(context: &GlobalContext<'_>, name: &str, dry_run: bool) -> Result<Deleted> {
    let name = Publication::checked_name(name)?;
    publishing(context, &*context.storage()?, None, &[], dry_run, |publisher| {
        let settings = &publisher.repository.settings;
        if !settings.has_given(&name) {
            return Err(Error::input(format!("there is no snapshot `{name}`"))
                .help(wording::suggest(&name, &settings.snapshots)));
        }
        let mut garbage = Garbage::default();
        garbage.add_named(publisher.storage, &name)?;
        if !dry_run {
            let is_listed = settings.snapshots.contains(&name);
            publisher.change_journal(|journal| journal.named_snapshot = Some(name.clone()))?;
            if is_listed {
                publisher.change_settings(None, |settings| {
                    settings.deleted_snapshots.extend(settings.snapshots.take(&name));
                })?;
            }
            publisher.storage.remove(&garbage.deleted_files)?;
            publisher.finish()?;
            publisher.change_journal(|journal| journal.named_snapshot = None)?;
        }
        Ok(Deleted { name: name.clone(), dry_run, garbage })
    })
}
