//! The subrepo that holds each build's SBOM and provenance statement.
//!
//! Its documents are copied, rolled back and pruned like packages. They enter a channel with their version's
//! packages, and leave with the last of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::record::PackageRecord;
use super::repository::Repository;
use super::subrepo::Subrepo;
use crate::model::{Context, Result, limits};
use crate::provenance::{PROVENANCE_SUBREPO, STATEMENT_ENDING, Statement};

/// Leaves out the subrepo of provenance, which no command picks from: its documents follow their packages.
pub fn package_subrepos<'a, T>(
    subrepos: impl IntoIterator<Item = (&'a String, T)>,
) -> impl Iterator<Item = (&'a String, T)> {
    subrepos.into_iter().filter(|(name, _)| *name != PROVENANCE_SUBREPO)
}

/// The versions that `build` made among these.
pub fn versions_built<'a>(records: impl IntoIterator<Item = &'a Arc<PackageRecord>>) -> BTreeSet<&'a String> {
    records.into_iter().filter(|record| record.built.is_some()).map(|record| &record.identity.version).collect()
}

impl Repository<'_> {
    pub fn statement(&self, path: &str) -> Result<Statement> {
        let sealed = self.storage.read_required(path, &limits::PROVENANCE)?;
        Statement::open(&sealed, &self.keys).context(|| self.storage.name_of(path))
    }
}

impl Subrepo {
    /// Only the subrepo of provenance has any.
    pub fn statements(&self) -> impl Iterator<Item = &Arc<PackageRecord>> {
        self.records().iter().filter(|record| record.path.ends_with(STATEMENT_ENDING))
    }
}

/// Removes the documents of versions that have no package left. `subrepos` are all of a channel's.
pub fn remove_unused_provenance(subrepos: &mut BTreeMap<String, Subrepo>) {
    let versions = versions_built(subrepos.values().flat_map(Subrepo::records));
    let documents = subrepos.get(PROVENANCE_SUBREPO).into_iter().flat_map(Subrepo::records);
    let unused = documents.filter(|record| !versions.contains(&record.identity.version));
    let unused: BTreeSet<String> = unused.map(|record| record.path.clone()).collect();
    subrepos.get_mut(PROVENANCE_SUBREPO).into_iter().for_each(|subrepo| subrepo.remove(&unused));
}
