//! Lists what a repository holds.

use serde::Serialize;

use super::change::PackageEntry;
use crate::model::Result;
use crate::provenance::PROVENANCE_SUBREPO;
use crate::repo::resolve::{Filter, Query, UnindexedVersion};
use crate::repo::state::{Publication, Repository};
use crate::workspace::Matrix;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ListReport {
    pub packages: Vec<PackageEntry>,
    #[serde(rename = "held")]
    pub unindexed: Vec<UnindexedVersion>,
}

/// Lists one channel or named snapshot, or else every channel.
pub fn list(
    repository: &Repository<'_>,
    matrix: Option<&Matrix>,
    publication: Option<Publication>,
    query: &Query,
) -> Result<ListReport> {
    let heads = match publication {
        Some(publication) => [(publication.clone(), repository.required_head(&publication)?)].into(),
        None => repository.channel_heads()?,
    };
    let known = heads.values().flat_map(|(_, snapshot)| snapshot.kinds());
    let filter = query.resolve(matrix, Some(&repository.settings), known)?;
    let mut selected = Vec::new();
    for (publication, (_, snapshot)) in &heads {
        let (mut subrepos, mut filter) = (repository.subrepos(publication, snapshot)?, filter.clone());
        filter.select_release(subrepos.values());
        subrepos
            .retain(|name, _| filter.takes_distro(name) && (name != PROVENANCE_SUBREPO || filter.names_distro(name)));
        selected.push((publication, snapshot.channel, subrepos, filter));
    }
    let all = selected.iter().flat_map(|(_, _, subrepos, _)| subrepos);
    filter.check_targets(&Filter::cells(all.map(|(name, subrepo)| (name.as_str(), subrepo))))?;
    let mut listing = ListReport { packages: Vec::new(), unindexed: Vec::new() };
    for (publication, channel, subrepos, filter) in selected {
        for (name, subrepo) in &subrepos {
            let mut records: Vec<_> = subrepo.records().iter().filter(|record| filter.takes(name, record)).collect();
            records.sort_by(|a, b| {
                a.identity
                    .name
                    .cmp(&b.identity.name)
                    .then_with(|| subrepo.kind.version_order().compare(&a.identity.version, &b.identity.version))
            });
            listing
                .packages
                .extend(records.into_iter().map(|record| PackageEntry::new(publication, name, subrepo, record)));
        }
        listing.unindexed.extend(UnindexedVersion::of(channel, &subrepos));
    }
    Ok(listing)
}
