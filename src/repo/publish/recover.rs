//! Finishes the work of an interrupted command, and keeps a rerun from doing that work twice.

use super::garbage::Garbage;
use super::publisher::Publisher;
use crate::model::{Channel, Digest, Result};
use crate::repo::state::{Journal, Publication, Repository, Snapshot};
use crate::sys::atomic;

/// How the snapshots of these two commands begin their `action`.
pub const ROLLBACK: &str = "roll back";
pub const REMOVAL: &str = "remove";

/// Something that a command began and did not finish.
pub struct Interrupted {
    pub what: String,
    /// Whether clients still get a package or a signature that the command was to take away.
    pub serves_withdrawn: bool,
}

impl Repository<'_> {
    pub fn interrupted<'s>(
        &self,
        heads: impl IntoIterator<Item = (&'s Publication, &'s (Digest, Snapshot))>,
    ) -> Result<Vec<Interrupted>> {
        let (settings, journal) = (&self.settings, Journal::load(self.storage)?);
        let (mut found, mut has_old_keys) = (Vec::new(), false);
        for (publication, (digest, Snapshot { id, action, .. })) in heads {
            match self.marker(publication)?.filter(|marker| marker.snapshot == *digest) {
                Some(marker) => has_old_keys |= marker.keys != settings.keys_digest(),
                None => found.push(Interrupted {
                    what: format!("the publishing of snapshot {id} of `{publication}` ({})", action.escape_debug()),
                    serves_withdrawn: [ROLLBACK, REMOVAL].iter().any(|start| action.starts_with(start)),
                }),
            }
        }
        if has_old_keys || journal.announces_key && settings.next_signer.is_some() {
            let key = settings.next_signer.as_ref().unwrap_or(&settings.signer);
            let serves_withdrawn = self.serves_under_an_old_key()?;
            found.push(Interrupted { what: format!("the change to the key {key}"), serves_withdrawn });
        }
        found.extend(journal.named_snapshot.map(|name| Interrupted {
            what: format!("the making or deleting of the snapshot `{}`", name.escape_debug()),
            serves_withdrawn: false,
        }));
        Ok(found)
    }

    /// Whether a rotation has made a new key the signer, and a publication is not signed again yet.
    pub fn serves_under_an_old_key(&self) -> Result<bool> {
        let markers = self.publications().map(|publication| self.marker(&publication)).collect::<Result<Vec<_>>>()?;
        let is_outdated = markers.iter().flatten().any(|marker| marker.keys != self.settings.keys_digest());
        Ok(is_outdated && self.settings.next_signer.is_none() && self.keys.certificates().len() > 1)
    }
}

impl Publisher<'_> {
    /// Finishes all interrupted work except a keyring package, which the caller makes. A dry run only names it.
    pub fn recover(&mut self, dry_run: bool) -> Result<()> {
        let (heads, damage) = self.repository.readable_heads(self.repository.publications())?;
        for (publication, error) in damage {
            self.progress.warn(&format!(
                "`{publication}` is damaged, so it is left as it is, and versions are not compared with its own: {error}\n`rockpkg verify --repair` may restore it"
            ));
        }
        // Older versions of rockpkg kept no journal.
        for (publication, (digest, snapshot)) in &heads {
            if snapshot.action.starts_with(ROLLBACK) && !self.repository.is_published(publication)? {
                self.unreported_rollbacks.insert(*digest);
            }
        }
        // A renewed key changes the settings in memory alone.
        let stored = Repository::claimed_settings(self.storage)?
            .map(|settings| Repository::with_settings(self.storage, settings));
        let interrupted = stored.transpose()?.map_or(Ok(Vec::new()), |stored| stored.interrupted(&heads))?;
        for Interrupted { what, .. } in &interrupted {
            let outcome = if dry_run { "a run without `--dry-run` finishes it first" } else { "finishing it first" };
            self.progress.note(&format!("{what} was interrupted; {outcome}"));
        }
        if dry_run || interrupted.is_empty() {
            return Ok(());
        }
        if let Some(name) = self.journal().named_snapshot.filter(|name| Publication::checked_name(name).is_ok()) {
            self.finish_named(&name)?;
        }
        self.finish()?;
        self.journal().named_snapshot.map_or(Ok(()), |_| self.end_named())
    }

    /// A named snapshot that has a head exists, since clients may have seen it.
    pub fn list_if_published(&mut self, name: &str) -> Result<()> {
        match !self.repository.settings.has_used_name(name)
            && self.repository.head(&Publication::Named(name.into()))?.is_some()
        {
            true => self.change_settings(None, |settings| settings.snapshots.extend([name.to_owned()])),
            false => Ok(()),
        }
    }

    /// Lists the snapshot in the settings if it was published, and deletes its files otherwise.
    fn finish_named(&mut self, name: &str) -> Result<()> {
        self.list_if_published(name)?;
        let mut garbage = Garbage::default();
        if !self.repository.settings.snapshots.contains(name) {
            garbage.add_named(self.storage, name)?;
        }
        self.storage.remove(&garbage.deleted_files)
    }

    /// Records the next commits under `request`, until `end_once`. Returns the snapshot that a
    /// run with the same request made and never reported, if that is still the channel's head.
    pub fn begin_once(&mut self, channel: Channel, request: Digest) -> Result<Option<Snapshot>> {
        self.request = Some(request);
        let Some((digest, snapshot)) = self.repository.head(&Publication::Channel(channel))? else { return Ok(None) };
        let noted = self.journal().commits.get(channel.name()).copied();
        // Undoing a rollback that this run has just finished would bring back what it removed.
        let is_ours = noted.is_some_and(|noted| (noted.request, noted.snapshot) == (request, digest))
            || request == Self::request_to_undo() && self.unreported_rollbacks.contains(&digest);
        if is_ours {
            self.progress.note(&format!(
                "this command was interrupted once it had made snapshot {} of `{channel}`, and is not done twice",
                snapshot.id
            ));
        }
        Ok(is_ours.then_some(snapshot))
    }

    /// The request of a rollback that names no snapshot.
    pub fn request_to_undo() -> Digest {
        Digest::of(ROLLBACK)
    }

    /// A command's last step. Nothing is written after it, so a kill at any write leaves the journal's entry.
    pub fn end_once(&self, end: impl FnOnce(&mut Journal)) -> Result<()> {
        let mut after = self.journal();
        end(&mut after);
        if after == Journal::default() && after != self.journal() {
            atomic::remove_tree(self.storage.scratch())?;
        }
        self.change_journal(|journal| *journal = after)
    }
}
