//! Publishes a channel as it is now, under a name whose content never changes, and deletes such a snapshot.

use serde::Serialize;

use super::change::{ChannelChange, PackageEntry, changed_metadata, commit_change};
use super::copy_records::RecordCopier;
use crate::model::{Channel, Error, Result, is_image_path, wording};
use crate::repo::publish::{Garbage, Publisher};
use crate::repo::state::Publication;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct NamedSnapshot {
    pub url: String,
    #[serde(flatten)]
    pub change: ChannelChange,
}

pub fn create(publisher: &mut Publisher<'_>, name: String, channel: Channel) -> Result<NamedSnapshot> {
    let from = Publication::Channel(channel);
    publisher.list_if_published(&name)?;
    let repository = &publisher.repository;
    if repository.settings.deleted_snapshots.contains(&name) {
        return Err(Error::input(format!("the snapshot `{name}` was deleted, and a name is never given twice"))
            .help("pick another name"));
    }
    let (_, head) = repository.required_head(&from)?;
    let (mut draft, mut copier) =
        (publisher.draft_of_named(&name, channel)?, RecordCopier::new(repository.storage, &from));
    for (distro, subrepo) in repository.subrepos(&from, &head)? {
        if !is_image_path(&name) && !subrepo.tagged_images().is_empty() {
            return Err(Error::input(format!("no client could pull an image of the snapshot `{name}`"))
                .help("name it with lower-case letters and digits, and a single `.`, `_` or `-` between them"));
        }
        draft.open(&distro, subrepo.kind)?.take_additional(&subrepo, subrepo.indexed());
        subrepo.indexed().try_for_each(|record| copier.add(&mut draft, &distro, record))?;
        draft.open(&distro, subrepo.kind)?.unindexed.clear();
    }
    let (publication, exists) = (draft.publication.clone(), repository.settings.snapshots.contains(&name));
    if exists {
        let (_, old) = repository.required_head(&publication)?;
        let subrepos = repository.subrepos(&publication, &old)?;
        if old.channel != channel
            || !PackageEntry::only_in(&publication, &subrepos, &draft.subrepos).is_empty()
            || !PackageEntry::only_in(&publication, &draft.subrepos, &subrepos).is_empty()
            || !changed_metadata(&subrepos, &draft.subrepos).is_empty()
        {
            return Err(Error::input(format!("the snapshot `{name}` has other content, and a snapshot never changes"))
                .help("pick another name"));
        }
        draft.subrepos.clear();
    } else if draft.subrepos.values().all(|subrepo| subrepo.records().is_empty()) {
        return Err(Error::input(format!("`{channel}` has no packages")).help("name another channel with `--channel`"));
    }
    publisher.change_journal(|journal| journal.named_snapshot = (!exists).then(|| name.clone()))?;
    let change = commit_change(publisher, &mut draft, &format!("{channel} as of snapshot {}", head.id), false)?;
    if !exists {
        publisher.change_settings(None, |settings| settings.snapshots.extend([name.clone()]))?;
    }
    publisher.end_named()?;
    Ok(NamedSnapshot { url: format!("{}/{publication}", publisher.base_url), change })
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
pub fn delete(publisher: &mut Publisher<'_>, name: String, dry_run: bool) -> Result<Deleted> {
    let settings = &publisher.repository.settings;
    if !settings.has_used_name(&name) {
        return Err(
            Error::input(format!("there is no snapshot `{name}`")).help(wording::suggest(&name, &settings.snapshots))
        );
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
        publisher.end_named()?;
    }
    Ok(Deleted { name: name.clone(), dry_run, garbage })
}
