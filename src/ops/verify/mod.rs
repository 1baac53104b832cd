//! Checks a published repository.

mod rebuild;
mod repack;
mod repair;

use std::path::PathBuf;

use serde::Serialize;

use super::context::GlobalContext;
use crate::model::{Channel, Error, Fault, Progress, Result, wording};
use crate::repo::state::{Publication, Repository};
use crate::repo::{Filter, Query, RepoMetadata, Section, provenance};
use crate::sign::Keyring;
use crate::store;
use crate::store::Storage;
use crate::verify::against::Shared;
use crate::verify::install::{Cell, Trial};
use crate::verify::rebuild::{Given, Rebuilt};
use crate::verify::{Findings, Kind, PublishedSubrepo, against, install};

pub struct Checks {
    pub channel: Option<Channel>,
    pub query: Query,
    pub trust: Option<PathBuf>,
    pub repair: bool,
    pub install: bool,
    pub rebuild: bool,
    pub given: Given,
    pub against: Option<String>,
    /// Of the other tool's repository: the one that is checked, or that `against` names.
    pub section: Section,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Verified {
    pub repository: String,
    pub signer: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
    pub install: Option<Vec<Cell>>,
    pub against: Option<Shared>,
    pub rebuild: Option<Rebuilt>,
    /// What `--repair` restored.
    pub repaired: Option<Vec<String>>,
}

impl Verified {
    pub fn failure(&self) -> Option<Error> {
        let failed =
            self.install.iter().flatten().filter(|cell| cell.result == Trial::Failed && cell.same_as.is_none());
        let failed = failed.map(|cell| {
            Error::job(format!("{} does not install and remove cleanly", cell.name()))
                .quote(cell.why.clone().unwrap_or_default())
        });
        let problems: Vec<Error> =
            self.findings.problems.iter().map(|problem| Error::job(&problem.message)).chain(failed).collect();
        let help = match self.repaired {
            None => "`rockpkg verify --repair` finishes what was interrupted, and mends what it can",
            Some(_) => {
                "`--repair` cannot mend these: run the `build`, `repo add` or `mirror` that made them again, or restore them from a backup\nif a build no longer gives the same bytes, publish it with `--release next`, and remove the damaged release"
            }
        };
        let summary = format!("{} has {}", self.repository, wording::count(problems.len(), "problem"));
        let unlike = self.rebuild.as_ref().map(Rebuilt::problems).filter(|unlike| !unlike.is_empty());
        let unlike = unlike.map(|unlike| {
            Error::many(format!("{} came out otherwise", wording::count(unlike.len(), "package")), unlike)
        });
        (!problems.is_empty()).then(|| Error::many(summary, problems).help(help)).or(unlike)
    }
}

pub fn verify(context: &GlobalContext<'_>, checks: &Checks) -> Result<Verified> {
    let storage = store::open_storage(&context.out())?;
    if checks.rebuild {
        context.required_matrix()?;
    }
    let trust = checks.trust.as_deref().map(Keyring::read).transpose()?;
    let mut report = Verified {
        repository: storage.location(),
        signer: None,
        findings: Findings::default(),
        install: None,
        against: None,
        rebuild: None,
        repaired: checks
            .repair
            .then(|| repair::repair(context, trust.as_ref(), &checks.section, &checks.given))
            .transpose()?,
    };
    let repository = match (Repository::find(&*storage, trust.as_ref()), &trust) {
        (Ok(Some(repository)), _) => repository,
        (Ok(None), _) if Repository::absent(&*storage).is_damage => {
            report.findings.note::<()>(Kind::State, Err(Repository::absent(&*storage)));
            return Ok(report);
        }
        (Ok(None), Some(_)) if checks.query.names_cells() => {
            return Err(Repository::absent(&*storage)
                .help("another tool's repository is checked whole: leave out `--gfx`, `--gpu` and `--distro`"));
        }
        (Ok(None), Some(trust)) if !checks.rebuild => {
            return verify_foreign(&*storage, &checks.section, trust, report, context.progress);
        }
        (Ok(None), _) => {
            return Err(Repository::absent(&*storage)
                .help("name one with `--out`; another tool's repository is checked with `--trust KEYFILE`"));
        }
        (Err(error), _) => {
            report.findings.note::<()>(Kind::Signature, Err(error));
            return Ok(report);
        }
    };
    report.signer = Some(repository.settings.signer.clone());

    let findings = &mut report.findings;
    let heads: Vec<_> = match checks.channel.map(Publication::Channel) {
        Some(publication) => vec![(publication.clone(), repository.required_head(&publication)?)],
        None => {
            let with_head = |publication: Publication| {
                let head = findings.note(Kind::Signature, repository.head(&publication))?;
                if head.is_none() {
                    findings.check_unpublished(&repository, &publication);
                }
                Some((publication, head?))
            };
            repository.publications().filter_map(with_head).collect()
        }
    };
    let known = heads.iter().flat_map(|(_, (_, snapshot))| snapshot.subrepos.keys());
    let filter = checks.query.resolve(context, Some(&repository.settings), known)?;
    let mut subrepos = Vec::new();
    for (publication, (_, snapshot)) in &heads {
        findings.publications.push(publication.to_string());
        let is_taken = |name: &str| filter.takes_distro(name) || name == provenance::SUBREPO;
        for (name, stored) in snapshot.subrepos.iter().filter(|(name, _)| is_taken(name)) {
            subrepos.extend(
                findings.note(Kind::Index, repository.subrepo(publication, stored)).map(|subrepo| PublishedSubrepo {
                    publication,
                    snapshot,
                    name,
                    stored,
                    subrepo,
                }),
            );
        }
    }
    let cells = Filter::cells(subrepos.iter().map(|published| (published.name, &published.subrepo)));
    // Packages that are the same for every target serve any, and damage may hide a target.
    if !cells.is_empty() && findings.problems.is_empty() {
        filter.check_targets(&cells)?;
    }
    findings.check_state(&repository, &heads, context.progress);
    findings.check_repository(&repository, &subrepos, context.progress);

    subrepos.retain(|published| matches!(published.publication, Publication::Channel(_)));
    // Damaged files would differ, and say nothing of the build.
    let is_rebuilt = checks.rebuild && findings.problems.is_empty();
    report.rebuild =
        is_rebuilt.then(|| rebuild::rebuild(context, &repository, &subrepos, &filter, &checks.given)).transpose()?;
    subrepos.retain(|published| published.subrepo.kind.manager().is_some());
    report.against = checks
        .against
        .as_ref()
        .map(|url| against::compare(&repository, &subrepos, url, &checks.section))
        .transpose()?;
    report.install = checks.install.then(|| install::try_all(context, &repository, &subrepos, &filter)).transpose()?;
    Ok(report)
}

fn verify_foreign(
    storage: &dyn Storage,
    section: &Section,
    trust: &Keyring,
    mut report: Verified,
    progress: &dyn Progress,
) -> Result<Verified> {
    progress.phase("verify", 0);
    let metadata = match RepoMetadata::find(storage, section, Some(trust)) {
        Err(error) if error.fault == Fault::Input => return Err(error),
        other => report.findings.note(Kind::Signature, other),
    };
    if let Some(metadata) = metadata {
        report.findings.publications.push(metadata.folder.clone());
        report.findings.check_metadata(&metadata);
    }
    Ok(report)
}
