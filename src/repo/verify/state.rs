//! Checks what no index lists: the history, the files that set up a client, and unfinished commands.

use std::collections::BTreeSet;

use super::{Findings, Kind};
use crate::model::{Digest, Error, Progress};
use crate::repo::copy::Ledger;
use crate::repo::ownership::refuse_lost_channel;
use crate::repo::settings::SITE_PATH;
use crate::repo::{Area, Repository, Snapshot, site};
use crate::store::{Folder, transfers};

impl Findings {
    pub fn check_state(
        &mut self,
        repository: &Repository<'_>,
        heads: &[(Area, (Digest, Snapshot))],
        progress: &dyn Progress,
    ) {
        let place = repository.place;
        let interrupted = repository.interrupted(heads.iter().map(|(area, head)| (area, head)));
        // A mirror that was stopped serves what it would have served had it not been run.
        let is_a_copy = Ledger::load(place).is_ok_and(|ledger| ledger.is_of_a_copy());
        for found in self.note(Kind::State, interrupted).into_iter().flatten() {
            let message = format!("{} was interrupted", found.what);
            match found.serves_withdrawn && !is_a_copy {
                true => drop(self.note::<()>(
                    Kind::State,
                    Err(Error::job(format!("{message}, so clients still get what it takes away"))),
                )),
                false => progress.warn(&format!("{message}; the next command that publishes finishes it")),
            }
            self.interrupted.push(found.what);
        }
        for (area, (digest, snapshot)) in heads {
            self.check_history(repository, area, *digest, snapshot);
            if repository.is_published(area).unwrap_or(false) {
                for path in
                    self.note(Kind::Index, site::missing_files(repository, area, snapshot)).into_iter().flatten()
                {
                    let kind = if path == site::KEYS { Kind::Signature } else { Kind::File };
                    let message = format!("{} is missing or cut short", place.name_of(&path));
                    self.note::<()>(kind, Err(Error::job(message)));
                }
            }
        }
        let remembered = self.note(Kind::State, Repository::site_settings(place));
        if remembered.is_some_and(|settings| settings.base_url.is_none())
            && let Ok(Some(url)) = site::address_in_ready_files(repository)
        {
            let message =
                format!("{} is missing, and held the address {}", place.name_of(SITE_PATH), url.escape_debug());
            self.note::<()>(Kind::State, Err(Error::job(message)));
        }
    }

    /// An area with no head. One that an earlier release published is in no list, and shows only by its files.
    pub fn check_unpublished(&mut self, repository: &Repository<'_>, area: &Area) {
        if let Some(folder) = repository.place.local_path("") {
            self.note(Kind::State, refuse_lost_channel(&Folder::new(&folder), area));
        }
    }

    /// Rollbacks, prunes and new mirrors read it. The objects of the head are read with its shelves.
    fn check_history(&mut self, repository: &Repository<'_>, area: &Area, digest: Digest, head: &Snapshot) {
        let mut objects = BTreeSet::new();
        for step in repository.ancestry(area, digest, head.clone()) {
            objects.extend(self.note(Kind::State, step).into_iter().flat_map(|(_, snapshot)| snapshot.objects()));
        }
        let files: Vec<_> = objects.difference(&head.objects()).map(|digest| area.object(*digest)).collect();
        for result in transfers(&files, |file| file.check(repository.place)) {
            self.note(Kind::State, result);
        }
    }
}
