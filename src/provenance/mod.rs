//! The SBOM and the signed provenance statement of a build.

mod document;
mod materials;
mod run;
mod sbom;
mod slsa;
mod statement;

pub use document::{PROVENANCE_SUBREPO, ProvenanceDocument};
pub use run::{PublishedFile, Run};
pub use statement::{SBOM_ENDING, STATEMENT_ENDING, Statement};
