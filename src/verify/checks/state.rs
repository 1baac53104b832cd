//! Checks what no index lists: the history, the files that set up a client, and unfinished commands.

use std::collections::BTreeSet;

use super::findings::{Findings, ProblemKind};
use crate::mirror::MirrorState;
use crate::model::{Digest, Error, Progress};
use crate::repo::{Publication, Repository, SITE_PATH, SiteFiles, Snapshot, refuse_lost_channel};
use crate::site::files;
use crate::site::files::Site;
use crate::store::Folder;
use crate::sys::parallel::map_concurrently;

impl Findings {
    pub fn check_state(
        &mut self,
        repository: &Repository<'_>,
        heads: &[(Publication, (Digest, Snapshot))],
        progress: &dyn Progress,
    ) {
        let storage = repository.storage;
        let interrupted = repository.interrupted(heads.iter().map(|(publication, head)| (publication, head)));
        // An interrupted mirror only serves its earlier state, which is not an error.
        let is_a_copy = MirrorState::load(storage).is_ok_and(|mirror_state| mirror_state.is_of_a_copy());
        for found in self.note(ProblemKind::State, interrupted).into_iter().flatten() {
            let message = format!("{} was interrupted", found.what);
            match found.serves_withdrawn && !is_a_copy {
                true => drop(self.note::<()>(
                    ProblemKind::State,
                    Err(Error::job(format!("{message}, so clients still get what it takes away"))),
                )),
                false => progress.warn(&format!("{message}; the next command that publishes finishes it")),
            }
            self.interrupted.push(found.what);
        }
        for (publication, (digest, snapshot)) in heads {
            self.check_history(repository, publication, *digest, snapshot);
            if repository.is_published(publication).unwrap_or(false) {
                for path in
                    self.note(ProblemKind::Index, Site.missing(repository, publication, snapshot)).into_iter().flatten()
                {
                    let kind = if path == files::KEYS { ProblemKind::Signature } else { ProblemKind::File };
                    let message = format!("{} is missing or cut short", storage.name_of(&path));
                    self.note::<()>(kind, Err(Error::job(message)));
                }
            }
        }
        let remembered = self.note(ProblemKind::State, Repository::site_settings(storage));
        if remembered.is_some_and(|settings| settings.base_url.is_none())
            && let Ok(Some(url)) = files::address_in_client_configs(repository)
        {
            let message =
                format!("{} is missing, and held the address {}", storage.name_of(SITE_PATH), url.escape_debug());
            self.note::<()>(ProblemKind::State, Err(Error::job(message)));
        }
    }

    /// Checks a publication with no head. If an older rockpkg published it, it is in no list and only its files show that.
    pub fn check_unpublished(&mut self, repository: &Repository<'_>, publication: &Publication) {
        if let Some(folder) = repository.storage.local_path("") {
            self.note(ProblemKind::State, refuse_lost_channel(&Folder::new(&folder), publication));
        }
    }

    /// Rollbacks, prunes and new mirrors need the history. The head's own records are read with its subrepos.
    fn check_history(
        &mut self,
        repository: &Repository<'_>,
        publication: &Publication,
        digest: Digest,
        head: &Snapshot,
    ) {
        let mut objects = BTreeSet::new();
        for step in repository.ancestry(publication, digest, head.clone()) {
            let unexpired =
                self.note(ProblemKind::State, step).filter(|(_, snapshot)| !head.expired.contains(snapshot.id));
            objects.extend(unexpired.into_iter().flat_map(|(_, snapshot)| snapshot.objects()));
        }
        let path_logs = head.subrepos.values().flat_map(|stored| &stored.path_log).copied().collect();
        let unread = &(&objects - &head.objects()) | &path_logs;
        let files: Vec<_> = unread.into_iter().map(|digest| publication.object(digest)).collect();
        for result in map_concurrently(&files, |file| file.check(repository.storage)) {
            self.note(ProblemKind::State, result);
        }
    }
}
