//! Reads the state that is to be checked. What cannot be read is a finding, and the rest is still checked.

use super::findings::{Findings, ProblemKind};
use crate::model::{Channel, Digest, Error, Fault, Progress, Result};
use crate::provenance::PROVENANCE_SUBREPO;
use crate::repo::{Filter, Publication, RepoMetadata, Repository, Section, Snapshot};
use crate::sign::Keyring;
use crate::store::Storage;
use crate::verify::options::VerifyOptions;
use crate::verify::published::PublishedSubrepo;

pub type CheckedHead = (Publication, (Digest, Snapshot));

impl Findings {
    /// `None` if there is nothing more to check: the state is lost, or another tool's repository was checked here.
    pub fn open<'a>(
        &mut self,
        storage: &'a dyn Storage,
        options: &VerifyOptions,
        trust: Option<&Keyring>,
        progress: &dyn Progress,
    ) -> Result<Option<Repository<'a>>> {
        // A problem has no help, and a server that cannot be read needs one.
        let advise =
            |error: &Error| error.help.iter().filter(|_| !error.is_damage).for_each(|help| progress.note(help));
        match self.note(ProblemKind::Signature, Repository::find(storage, trust).inspect_err(advise)) {
            Some(None) => {}
            found => return Ok(found.flatten()),
        }
        let absent = Repository::absent(storage);
        match trust.is_some() || options.unsigned {
            _ if absent.is_damage => Ok(self.note(ProblemKind::State, Err(absent))),
            true if options.query.names_cells() => {
                Err(absent
                    .help("another tool's repository is checked whole: leave out `--gfx`, `--gpu` and `--distro`"))
            }
            true if !options.rebuild => self.check_foreign(storage, &options.section, trust, progress).map(|()| None),
            _ => Err(absent.help(
                "name one with `--out`; another tool's repository is checked with `--trust KEYFILE` or `--unsigned`",
            )),
        }
    }

    fn check_foreign(
        &mut self,
        storage: &dyn Storage,
        section: &Section,
        trust: Option<&Keyring>,
        progress: &dyn Progress,
    ) -> Result<()> {
        progress.phase("verify", 0);
        let metadata = match RepoMetadata::find(storage, section, trust).and_then(RepoMetadata::with_all_signatures) {
            Err(error) if error.fault == Fault::Input => return Err(error),
            other => self.note(ProblemKind::Signature, other),
        };
        if let Some(metadata) = metadata {
            if let Err(error) = metadata.validity.check(false) {
                progress.warn(&format!("apt refuses {}: {error}", storage.name_of(&metadata.folder)));
            }
            self.publications.push(metadata.folder.clone());
            self.check_metadata(&metadata);
        }
        Ok(())
    }

    /// Reads the head of one channel, or of every publication.
    pub fn read_heads(&mut self, repository: &Repository<'_>, channel: Option<Channel>) -> Result<Vec<CheckedHead>> {
        if let Some(publication) = channel.map(Publication::Channel) {
            return Ok(vec![(publication.clone(), repository.required_head(&publication)?)]);
        }
        let with_head = |publication: Publication| {
            let head = self.note(ProblemKind::Signature, repository.head(&publication))?;
            if head.is_none() {
                self.check_unpublished(repository, &publication);
            }
            Some((publication, head?))
        };
        Ok(repository.publications().filter_map(with_head).collect())
    }

    /// Reads the selected subrepos, and the provenance subrepo.
    pub fn read_subrepos<'a>(
        &mut self,
        repository: &Repository<'_>,
        heads: &'a [CheckedHead],
        filter: &Filter,
    ) -> Result<Vec<PublishedSubrepo<'a>>> {
        let mut subrepos = Vec::new();
        for (publication, (_, snapshot)) in heads {
            self.publications.push(publication.to_string());
            for (name, stored) in &snapshot.subrepos {
                if filter.takes_distro(name) || name == PROVENANCE_SUBREPO {
                    let subrepo = self.note(ProblemKind::Index, repository.subrepo(publication, stored));
                    subrepos.extend(subrepo.map(|subrepo| PublishedSubrepo {
                        publication,
                        snapshot,
                        name,
                        stored,
                        subrepo,
                    }));
                }
            }
        }
        let cells = Filter::cells(subrepos.iter().map(|published| (published.name, &published.subrepo)));
        // The targets are not checked if no package has one, or if damage may hide one.
        if !cells.is_empty() && self.problems.is_empty() {
            filter.check_targets(&cells)?;
        }
        Ok(subrepos)
    }
}
