//! Checks that an area's statements are signed, and that they and their SBOMs tell of the files that are there.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Findings, Kind, Stocked};
use crate::model::{Context, Digest, Error, Result, limits, wording};
use crate::repo::Repository;
use crate::repo::provenance::{SBOM_ENDING, SHELF, Statement};

/// `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct Coverage {
    pub statements: usize,
    /// Counts the packages that `build` made, with a statement and without. Those of an
    /// older rockpkg have none, nor have those of a partial mirror.
    pub attested: usize,
    pub unattested: usize,
}

#[derive(Deserialize)]
struct Sbom {
    packages: Vec<SbomPackage>,
}

#[derive(Deserialize)]
struct SbomPackage {
    #[serde(default)]
    checksums: Vec<SbomChecksum>,
}

#[derive(Deserialize)]
struct SbomChecksum {
    #[serde(rename = "checksumValue")]
    value: String,
}

pub fn check(findings: &mut Findings, repository: &Repository<'_>, of_area: &[Stocked<'_>]) {
    let mut attested = BTreeMap::<String, BTreeSet<Digest>>::new();
    for documents in of_area.iter().filter(|stocked| stocked.name == SHELF) {
        for record in documents.shelf.statements() {
            let path = documents.path(&record.path);
            let Some(statement) = findings.note(Kind::Provenance, Statement::read(repository, &path)) else { continue };
            let agrees = check_sbom(repository, documents, &statement);
            findings.note(Kind::Provenance, agrees.context(|| repository.place.name_of(&path)));
            findings.provenance.statements += 1;
            for subject in statement.subject {
                attested.entry(subject.name).or_default().insert(subject.digest.sha256);
            }
        }
    }
    for stocked in of_area {
        for record in stocked.shelf.records().iter().filter(|record| record.own.is_some()) {
            match attested.get(&format!("{}/{}", stocked.name, record.path)) {
                None => findings.provenance.unattested += 1,
                Some(digests) if digests.contains(&record.sha256) => findings.provenance.attested += 1,
                Some(_) => {
                    let name = repository.place.name_of(&stocked.path(&record.path));
                    let error = Error::job(format!("{name} is not the file that its provenance tells of"));
                    findings.note::<()>(Kind::Provenance, Err(error));
                }
            }
        }
    }
}

fn check_sbom(repository: &Repository<'_>, documents: &Stocked<'_>, statement: &Statement) -> Result<()> {
    let (sboms, packages): (Vec<_>, Vec<_>) =
        statement.subject.iter().partition(|subject| subject.name.ends_with(SBOM_ENDING));
    let record = sboms.first().and_then(|subject| {
        let record = documents.shelf.get(subject.name.strip_prefix(SHELF)?.strip_prefix('/')?)?;
        (record.sha256 == subject.digest.sha256).then_some(record)
    });
    let record = record.ok_or_else(|| Error::job("the SBOM that it vouches for is not in the repository"))?;
    let sbom: Sbom =
        serde_json::from_slice(&repository.place.read_required(&documents.path(&record.path), &limits::PROVENANCE)?)?;
    let listed: BTreeSet<String> =
        sbom.packages.into_iter().flat_map(|package| package.checksums).map(|checksum| checksum.value).collect();
    let unlisted = packages.iter().filter(|subject| !listed.contains(&subject.digest.sha256.to_string()));
    match wording::some_of(unlisted.map(|subject| &subject.name), 3) {
        none if none.is_empty() => Ok(()),
        names => Err(Error::job(format!("its SBOM does not list {names}"))),
    }
}
