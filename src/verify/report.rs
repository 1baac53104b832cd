//! The result of `verify`, and whether it is a failure.

use serde::Serialize;

use super::against::Overlap;
use super::checks::Findings;
use super::install::{InstallResult, InstallTest};
use super::rebuild::Rebuilt;
use crate::model::{Error, wording};

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Verified {
    pub repository: String,
    pub signer: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
    pub install: Option<Vec<InstallTest>>,
    pub against: Option<Overlap>,
    pub rebuild: Option<Rebuilt>,
    /// What `--repair` restored.
    pub repaired: Option<Vec<String>>,
}

impl Verified {
    pub fn failure(&self) -> Option<Error> {
        let failed =
            self.install.iter().flatten().filter(|cell| cell.result == InstallResult::Failed && cell.same_as.is_none());
        let failed = failed.map(|cell| {
            let upgrade = cell.upgraded_from.as_ref().map(|from| format!(", upgrade from {from}")).unwrap_or_default();
            Error::job(format!("{} does not install{upgrade} and remove cleanly", cell.name()))
                .quote(cell.why.clone().unwrap_or_default())
        });
        let problems: Vec<Error> =
            self.findings.problems.iter().map(|problem| Error::job(&problem.message)).chain(failed).collect();
        let help = match self.repaired {
            None => "`rockpkg verify --repair` finishes what was interrupted, and restores what it can",
            Some(_) => {
                "`--repair` cannot restore these: run the `build`, `repo add` or `mirror` that made them again, or restore them from a backup\nif a build no longer gives the same bytes, publish it with `--release next`, and remove the damaged release"
            }
        };
        let summary = format!("{} has {}", self.repository, wording::count(problems.len(), "problem"));
        let unlike = self.rebuild.as_ref().map(Rebuilt::problems).filter(|unlike| !unlike.is_empty());
        let unlike = unlike.map(|unlike| {
            Error::many(format!("{} did not rebuild as published", wording::count(unlike.len(), "package")), unlike)
        });
        (!problems.is_empty()).then(|| Error::many(summary, problems).help(help)).or(unlike)
    }
}
