//! Packs lost packages again from the builds in the cache. It compiles nothing, and keeps only the very bytes that were published.

use std::collections::{BTreeMap, BTreeSet};

use crate::build::{Outcome, Unpinned, download_builds};
use crate::model::{Result, Version};
use crate::ops::build::split_by_root;
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_workspace;
use crate::pack::{Artifact, Compressors, gather, write_file};
use crate::plan::{BuildRequest, Plan, Request};
use crate::repo::provenance::{SUBREPO, Statement};
use crate::repo::state::Repository;
use crate::verify::rebuild::Given;
use crate::verify::{Lost, Restorer};

pub fn from_cache(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    lost: &[Lost],
    given: &Given,
    restorer: &mut Restorer<'_>,
) -> Result<()> {
    let Some(matrix) = context.matrix()? else { return Ok(()) };
    let mut by_version = BTreeMap::<&String, Vec<&Lost>>::new();
    for package in
        lost.iter().filter(|lost| lost.record.built.as_ref().is_some_and(|built| built.product == matrix.name))
    {
        by_version.entry(&package.record.identity.version).or_default().push(package);
    }
    for (native, packages) in by_version {
        let Some(version) = Version::from_native(native) else { continue };
        for source_date in file_times(repository, packages[0], native) {
            let request = Request { source_date, vars: given.vars.clone(), ..Request::of_version(version) };
            let request = BuildRequest { recipes: given.recipes.last().cloned(), request };
            if let Err(error) = repack(context, &request, &packages, restorer) {
                context.progress.warn(&format!("the cache cannot supply {native}: {error}"));
            }
        }
    }
    Ok(())
}

/// The values of `SOURCE_DATE_EPOCH` that the version's provenance records.
fn file_times(repository: &Repository<'_>, package: &Lost, version: &str) -> BTreeSet<Option<u32>> {
    let (publication, mut times) = (&package.publication, BTreeSet::new());
    let head = repository.head(publication).ok().flatten();
    let documents =
        head.and_then(|(_, snapshot)| repository.subrepo(publication, snapshot.subrepos.get(SUBREPO)?).ok());
    for record in
        documents.iter().flat_map(|subrepo| subrepo.statements()).filter(|record| record.identity.version == version)
    {
        let statement = Statement::read(repository, &publication.path(&format!("{SUBREPO}/{}", record.path)));
        times.extend(statement.and_then(|statement| statement.parameters()).map(|asked| asked.source_date_epoch));
    }
    if times.is_empty() { [None].into() } else { times }
}

fn repack(
    context: &GlobalContext<'_>,
    request: &BuildRequest,
    lost: &[&Lost],
    restorer: &mut Restorer<'_>,
) -> Result<()> {
    let workspace = pinned_workspace(context, request, Unpinned::UseCached)?;
    let (plan, cache) = (Plan::new(&workspace, &request.request)?, context.open_cache()?);
    let mut states = context.key_calculator(&plan, &cache, None).task_states()?;
    download_builds(&cache, &plan.tasks, &mut states, |_| true, context.progress)?;
    let outcomes: Vec<Outcome> = states.iter().map(Outcome::of_cached).collect();
    let artifacts = gather(&plan, &split_by_root(&plan, context.roots(&cache), &outcomes)?, &outcomes)?;
    let compressors = Compressors::new(&cache, plan.matrix);
    for Lost { file, record, .. } in lost {
        let local = restorer.storage.scratch().join(format!("repacked-{}", record.sha256));
        let is_it = |artifact: &&Artifact| {
            artifact.package.name == record.identity.name
                && Some(artifact.package.fingerprint()) == record.fingerprint()
        };
        if let Some(artifact) = artifacts.iter().find(is_it).filter(|_| !local.exists()) {
            compressors.prepare([&artifact.package].into_iter())?;
            write_file(&local, &artifact.package, compressors.of(artifact.package.format), None)?;
            record.sign_as_before(&local)?;
        }
        restorer.put(file, &local)?;
    }
    Ok(())
}
