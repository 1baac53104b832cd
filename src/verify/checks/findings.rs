//! What the checks of a repository have found.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::model::Result;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum ProblemKind {
    /// The signed state, a release file or a key.
    #[serde(rename = "signature")]
    Signature,
    #[serde(rename = "index")]
    Index,
    #[serde(rename = "file")]
    File,
    #[serde(rename = "dependency")]
    Dependency,
    #[serde(rename = "conflict")]
    Conflict,
    #[serde(rename = "provenance")]
    Provenance,
    /// The history, or a command that was interrupted.
    #[serde(rename = "state")]
    State,
}

/// `--json` prints these field names.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
}

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Findings {
    #[serde(rename = "areas")]
    pub publications: Vec<String>,
    pub files: usize,
    pub bytes: u64,
    pub problems: BTreeSet<Problem>,
    /// What packages need that must come from the distro or another repository.
    pub outside: BTreeSet<String>,
    pub provenance: Coverage,
    /// What commands began and did not finish.
    pub interrupted: Vec<String>,
}

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Coverage {
    pub statements: usize,
    /// These count the packages that `build` made, with a statement and without. Packages from an
    /// older rockpkg or a partial mirror have none.
    pub attested: usize,
    pub unattested: usize,
}

impl Findings {
    /// Notes a failure, and goes on.
    pub fn note<T>(&mut self, kind: ProblemKind, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.insert(Problem { kind, message: error.message.clone() })).ok()
    }
}
