//! Writes and signs a run's two documents.

use jiff::Timestamp;

use super::run::{PublishedFile, Run};
use super::statement::{SBOM_ENDING, STATEMENT_ENDING, Sha256, Statement, Subject};
use super::{sbom, slsa};
use crate::model::{Digest, Result};
use crate::sign::Signer;

/// The folder of a channel that holds the documents.
pub const PROVENANCE_SUBREPO: &str = "provenance";

pub struct ProvenanceDocument {
    /// The name that a repository records it under, like a package's name.
    pub name: String,
    pub file_name: String,
    pub bytes: Vec<u8>,
}

impl Run<'_> {
    /// The SBOM, and the statement that attests it and `files`. `is_taken` tells whether a file name was ever published.
    pub fn documents(
        &self,
        files: &[PublishedFile<'_>],
        is_taken: impl Fn(&str) -> bool,
        signer: &Signer,
    ) -> Result<[ProvenanceDocument; 2]> {
        let (product, now) = (&self.plan.matrix.name, Timestamp::now());
        // A published file never changes, so each further run of one version gets the next number.
        let first = format!("{product}-{}", self.plan.version.portable());
        let (mut stem, mut number) = (first.clone(), 1);
        while is_taken(&format!("{stem}{SBOM_ENDING}")) {
            number += 1;
            stem = format!("{first}.run{number}");
        }
        let document = |kind: &str, ending: &str, bytes| ProvenanceDocument {
            name: format!("{product}-{kind}"),
            file_name: format!("{stem}{ending}"),
            bytes,
        };
        let sbom =
            document("sbom", SBOM_ENDING, format!("{:#}\n", sbom::document(self, &stem, files, now)).into_bytes());
        let subjects = files.iter().map(|file| (file.path.clone(), file.sha256));
        let subjects = subjects.chain([(format!("{PROVENANCE_SUBREPO}/{}", sbom.file_name), Digest::of(&sbom.bytes))]);
        let subjects = subjects.map(|(name, sha256)| Subject { name, digest: Sha256 { sha256 } }).collect();
        let statement = Statement::new(subjects, slsa::predicate(self, files, now)).seal(signer)?;
        Ok([sbom, document("provenance", STATEMENT_ENDING, statement)])
    }
}
