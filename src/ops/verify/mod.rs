//! Checks a published repository.

mod against;
mod install;
mod rebuild;
mod repack;
mod repair;

use std::path::PathBuf;

use serde::Serialize;

pub use against::Shared;
pub use install::{Cell, Trial};
pub use rebuild::{Given, Rebuilt, Verdict};

use super::{Filter, Query, Setup};
use crate::model::{Channel, Error, Progress, Result, wording};
use crate::repo::catalog::{Catalog, Section};
use crate::repo::verify::{Findings, Kind, Stocked};
use crate::repo::{Area, Repository, provenance};
use crate::sign::Keyring;
use crate::store::{self, Readable};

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

pub fn verify(setup: &Setup<'_>, checks: &Checks) -> Result<Verified> {
    let place = store::open_readable(&setup.out())?;
    if checks.rebuild {
        setup.required_matrix()?;
    }
    let trust = checks.trust.as_deref().map(Keyring::read).transpose()?;
    let mut report = Verified {
        repository: place.location(),
        signer: None,
        findings: Findings::default(),
        install: None,
        against: None,
        rebuild: None,
        repaired: checks
            .repair
            .then(|| repair::repair(setup, trust.as_ref(), &checks.section, &checks.given))
            .transpose()?,
    };
    let repository = match (Repository::find(&*place, trust.as_ref()), &trust) {
        (Ok(Some(repository)), _) => repository,
        (Ok(None), _) if Repository::absent(&*place).is_damage => {
            report.findings.note::<()>(Kind::State, Err(Repository::absent(&*place)));
            return Ok(report);
        }
        (Ok(None), Some(_)) if checks.query.names_cells() => {
            return Err(Repository::absent(&*place)
                .help("another tool's repository is checked whole: leave out `--gfx`, `--gpu` and `--distro`"));
        }
        (Ok(None), Some(trust)) if !checks.rebuild => {
            return verify_foreign(&*place, &checks.section, trust, report, setup.progress);
        }
        (Ok(None), _) => {
            return Err(Repository::absent(&*place)
                .help("name one with `--out`; another tool's repository is checked with `--trust KEYFILE`"));
        }
        (Err(error), _) => {
            report.findings.note::<()>(Kind::Signature, Err(error));
            return Ok(report);
        }
    };
    report.signer = Some(repository.settings.signer.clone());

    let findings = &mut report.findings;
    let heads: Vec<_> = match checks.channel.map(Area::Channel) {
        Some(area) => vec![(area.clone(), repository.required_head(&area)?)],
        None => {
            let with_head = |area: Area| {
                let head = findings.note(Kind::Signature, repository.head(&area))?;
                if head.is_none() {
                    findings.check_unpublished(&repository, &area);
                }
                Some((area, head?))
            };
            repository.areas().filter_map(with_head).collect()
        }
    };
    let known = heads.iter().flat_map(|(_, (_, snapshot))| snapshot.shelves.keys());
    let filter = checks.query.resolve(setup, Some(&repository.settings), known)?;
    let mut shelves = Vec::new();
    for (area, (_, snapshot)) in &heads {
        findings.areas.push(area.to_string());
        let is_taken = |name: &str| filter.takes_distro(name) || name == provenance::SHELF;
        for (name, stored) in snapshot.shelves.iter().filter(|(name, _)| is_taken(name)) {
            shelves.extend(findings.note(Kind::Index, repository.shelf(area, stored)).map(|shelf| Stocked {
                area,
                snapshot,
                name,
                stored,
                shelf,
            }));
        }
    }
    let cells = Filter::cells(shelves.iter().map(|stocked| (stocked.name, &stocked.shelf)));
    // Packages that are the same for every target serve any, and damage may hide a target.
    if !cells.is_empty() && findings.problems.is_empty() {
        filter.check_targets(&cells)?;
    }
    findings.check_state(&repository, &heads, setup.progress);
    findings.check_repository(&repository, &shelves, setup.progress);

    shelves.retain(|stocked| matches!(stocked.area, Area::Channel(_)));
    // Damaged files would differ, and say nothing of the build.
    let is_rebuilt = checks.rebuild && findings.problems.is_empty();
    report.rebuild =
        is_rebuilt.then(|| rebuild::rebuild(setup, &repository, &shelves, &filter, &checks.given)).transpose()?;
    shelves.retain(|stocked| stocked.shelf.kind.manager().is_some());
    report.against =
        checks.against.as_ref().map(|url| against::compare(&repository, &shelves, url, &checks.section)).transpose()?;
    report.install = checks.install.then(|| install::try_all(setup, &repository, &shelves, &filter)).transpose()?;
    Ok(report)
}

fn verify_foreign(
    place: &dyn Readable,
    section: &Section,
    trust: &Keyring,
    mut report: Verified,
    progress: &dyn Progress,
) -> Result<Verified> {
    progress.phase("verify", 0);
    let catalog = match Catalog::find(place, section, Some(trust)) {
        Err(error) if error.fault == crate::model::Fault::Input => return Err(error),
        other => report.findings.note(Kind::Signature, other),
    };
    if let Some(catalog) = catalog {
        report.findings.areas.push(catalog.folder.clone());
        report.findings.check_catalog(&catalog);
    }
    Ok(report)
}
