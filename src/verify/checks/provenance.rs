//! Checks that a publication's statements are signed, and that they and their SBOMs describe the published files.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::findings::{Findings, ProblemKind};
use crate::model::{Context, Digest, Error, Result, limits, wording};
use crate::provenance::{PROVENANCE_SUBREPO, SBOM_ENDING, Statement};
use crate::repo::Repository;
use crate::verify::published::PublishedSubrepo;

#[derive(Deserialize)]
struct SbomChecksums {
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

pub fn check(findings: &mut Findings, repository: &Repository<'_>, of_publication: &[PublishedSubrepo<'_>]) {
    let mut attested = BTreeMap::<String, BTreeSet<Digest>>::new();
    for documents in of_publication.iter().filter(|published| published.name == PROVENANCE_SUBREPO) {
        for record in documents.subrepo.statements() {
            let path = documents.path(&record.path);
            let Some(statement) = findings.note(ProblemKind::Provenance, repository.statement(&path)) else { continue };
            let agrees = check_sbom(repository, documents, &statement);
            findings.note(ProblemKind::Provenance, agrees.context(|| repository.storage.name_of(&path)));
            findings.provenance.statements += 1;
            for subject in statement.subject {
                attested.entry(subject.name).or_default().insert(subject.digest.sha256);
            }
        }
    }
    for published in of_publication {
        for record in published.subrepo.records().iter().filter(|record| record.built.is_some()) {
            match attested.get(&format!("{}/{}", published.name, record.path)) {
                None => findings.provenance.unattested += 1,
                Some(digests) if digests.contains(&record.sha256) => findings.provenance.attested += 1,
                Some(_) => {
                    let name = repository.storage.name_of(&published.path(&record.path));
                    let error = Error::job(format!("{name} is not the file that its provenance describes"));
                    findings.note::<()>(ProblemKind::Provenance, Err(error));
                }
            }
        }
    }
}

fn check_sbom(repository: &Repository<'_>, documents: &PublishedSubrepo<'_>, statement: &Statement) -> Result<()> {
    let (sboms, packages): (Vec<_>, Vec<_>) =
        statement.subject.iter().partition(|subject| subject.name.ends_with(SBOM_ENDING));
    let record = sboms.first().and_then(|subject| {
        let record = documents.subrepo.get(subject.name.strip_prefix(PROVENANCE_SUBREPO)?.strip_prefix('/')?)?;
        (record.sha256 == subject.digest.sha256).then_some(record)
    });
    let record = record.ok_or_else(|| Error::job("the SBOM that it attests is not in the repository"))?;
    let sbom: SbomChecksums =
        serde_json::from_slice(&repository.storage.read_required(&documents.path(&record.path), &limits::PROVENANCE)?)?;
    let listed: BTreeSet<String> =
        sbom.packages.into_iter().flat_map(|package| package.checksums).map(|checksum| checksum.value).collect();
    let unlisted = packages.iter().filter(|subject| !listed.contains(&subject.digest.sha256.to_string()));
    match wording::some_of(unlisted.map(|subject| &subject.name), 3) {
        none if none.is_empty() => Ok(()),
        names => Err(Error::job(format!("its SBOM does not list {names}"))),
    }
}
