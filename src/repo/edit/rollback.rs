//! Returns a channel to an earlier state. That is a new snapshot, signed afresh, since apt ignores an older date.

use super::change::{ChannelChange, commit_change, once};
use super::copy_records::RecordCopier;
use crate::model::{Channel, Digest, Error, Result};
use crate::repo::publish::{Publisher, ROLLBACK};
use crate::repo::state::{Publication, Subrepo};

/// With no `id`, it undoes the last change.
pub fn rollback(
    publisher: &mut Publisher<'_>,
    channel: Channel,
    id: Option<u64>,
    dry_run: bool,
) -> Result<ChannelChange> {
    let request = id.map_or_else(Publisher::request_to_undo, |id| Digest::of_value(&(ROLLBACK, id)));
    let roll_back = |publisher: &Publisher<'_>| {
        let (repository, publication) = (&publisher.repository, Publication::Channel(channel));
        let id = match (id, repository.required_head(&publication)?.1.id) {
            (Some(id), _) => id,
            (None, 1) => {
                return Err(Error::input(format!("`{channel}` has no earlier snapshot"))
                    .help("take packages out with `rockpkg repo remove`"));
            }
            (None, current) => current - 1,
        };
        let earlier = repository.subrepos(&publication, &repository.snapshot_by_id(&publication, id)?)?;
        let mut draft = publisher.draft(channel)?;
        draft.open_all()?;
        let mut copier = RecordCopier::new(repository.storage, &publication);
        for name in draft.subrepos.keys().cloned().collect::<Vec<_>>() {
            let kind = draft.subrepos[&name].kind;
            let (empty, subrepo) = (Subrepo::empty(kind), draft.open(&name, kind)?);
            let old = earlier.get(&name).unwrap_or(&empty);
            subrepo.remove(
                &subrepo
                    .records()
                    .iter()
                    .map(|record| record.path.clone())
                    .filter(|path| old.get(path).is_none())
                    .collect(),
            );
            for record in old.records() {
                copier.add(&mut draft, &name, record).map_err(|error| {
                    error
                        .within(format!("snapshot {id} can no longer be restored"))
                        .help("a prune deletes old files; pick a later snapshot, or build that version again")
                })?;
            }
            let subrepo = draft.open(&name, kind)?;
            subrepo.set_last_releases(
                &old.records().iter().map(|record| (&*record.path, record.last_release())).collect(),
            );
            (subrepo.unindexed, subrepo.additional) = (old.unindexed.clone(), old.additional.clone());
        }
        commit_change(publisher, &mut draft, &format!("{ROLLBACK} to snapshot {id}"), dry_run)
    };
    once(publisher, channel, request, dry_run, roll_back)
}
