//! Adds a run's SBOM and provenance to the draft that holds its packages.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::shelve::Added;
use crate::build::{Outcome, StagedTree};
use crate::inspect::Identity;
use crate::model::{Digest, Result};
use crate::pack::Artifact;
use crate::plan::{Plan, Request, Task};
use crate::provenance::{sbom, slsa};
use crate::repo::provenance::{SBOM_ENDING, STATEMENT_ENDING, SUBREPO, Sha256, Statement, Subject};
use crate::repo::publish::{Draft, Publisher};
use crate::repo::state::{PackageRecord, SubrepoKind};
use crate::store::Upload;

pub const TOOL: &str = concat!("rockpkg-", env!("CARGO_PKG_VERSION"));

pub struct Run<'a> {
    pub plan: &'a Plan<'a>,
    pub request: &'a Request,
    /// In the workspace, if `--recipes` named them.
    pub recipes: Option<PathBuf>,
    pub outcomes: &'a [Outcome],
}

/// A package of the run, at its path in the channel.
pub struct Made<'a> {
    pub artifact: &'a Artifact,
    pub path: String,
    pub record: Arc<PackageRecord>,
}

impl Run<'_> {
    /// Returns the documents' paths in the repository. A run that publishes nothing new has none.
    pub fn attest(&self, publisher: &Publisher<'_>, draft: &mut Draft<'_>, added: &[Added<'_>]) -> Result<Vec<String>> {
        if !added.iter().any(|item| item.is_new) {
            return Ok(Vec::new());
        }
        let made = added.iter().filter_map(|item| {
            let record = draft.subrepos[&item.artifact.subrepo].get(&item.path)?.clone();
            Some(Made { artifact: item.artifact, path: format!("{}/{}", item.artifact.subrepo, item.path), record })
        });
        let (made, now): (Vec<Made<'_>>, _) = (made.collect(), Timestamp::now());
        draft.open(SUBREPO, SubrepoKind::Tarball)?;
        let stem = self.unused_stem(draft);
        let [sbom_name, statement_name] = [SBOM_ENDING, STATEMENT_ENDING].map(|ending| format!("{stem}{ending}"));

        let sbom = format!("{:#}\n", sbom::document(self, &stem, &made, now)).into_bytes();
        let files = made.iter().map(|made| (made.path.clone(), made.record.sha256));
        let files = files.chain([(format!("{SUBREPO}/{sbom_name}"), Digest::of(&sbom))]);
        let subjects = files.map(|(name, sha256)| Subject { name, digest: Sha256 { sha256 } }).collect();
        let statement = Statement::new(subjects, slsa::predicate(self, now)).seal(publisher.signer)?;

        let add = |(kind, name, bytes): (&str, String, Vec<u8>)| {
            let identity = Identity {
                name: format!("{}-{kind}", self.plan.matrix.name),
                version: self.plan.version.native(),
                arch: "noarch".into(),
                ..Identity::default()
            };
            let (file, path) =
                (publisher.storage.new_scratch_file(&name)?, draft.publication.path(&format!("{SUBREPO}/{name}")));
            fs_err::write(&file, &bytes)?;
            let record = PackageRecord::of_download(identity, name, Digest::of(&bytes), bytes.len() as u64);
            draft.add(SUBREPO, record.into(), Upload::Scratch(file)).map(|_| path)
        };
        [("sbom", sbom_name, sbom), ("provenance", statement_name, statement)].into_iter().map(add).collect()
    }

    /// A published file never changes, so each further run of one version gets the next number.
    fn unused_stem(&self, draft: &Draft<'_>) -> String {
        let first = format!("{}-{}", self.plan.matrix.name, self.plan.version.portable());
        let is_used = |stem: &str| {
            draft
                .in_every_channel(SUBREPO)
                .any(|(_, subrepo)| subrepo.published_as(&format!("{stem}{SBOM_ENDING}")).is_some())
        };
        let (mut stem, mut number) = (first.clone(), 1);
        while is_used(&stem) {
            number += 1;
            stem = format!("{first}.run{number}");
        }
        stem
    }

    pub fn built(&self) -> impl Iterator<Item = (&Task, &StagedTree)> {
        self.plan.tasks.iter().zip(self.outcomes).filter_map(|(task, outcome)| Some((task, outcome.staged_tree()?)))
    }
}
