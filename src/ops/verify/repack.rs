//! Packs lost packages again from the builds in the cache. It compiles nothing, and keeps only the very bytes that were published.

use std::collections::{BTreeMap, BTreeSet};

use super::Given;
use crate::build::Outcome;
use crate::model::{Result, Version};
use crate::ops::build::{Compressors, gather, split_by_root};
use crate::ops::lock::{Unpinned, pinned_workspace};
use crate::ops::{Order, Setup};
use crate::plan::{Plan, Request};
use crate::repo::Repository;
use crate::repo::provenance::{SHELF, Statement};
use crate::repo::repair::{Lost, Mender};

pub fn from_cache(
    setup: &Setup<'_>,
    repository: &Repository<'_>,
    lost: &[Lost],
    given: &Given,
    mender: &mut Mender<'_>,
) -> Result<()> {
    let Some(matrix) = setup.matrix()? else { return Ok(()) };
    let mut by_version = BTreeMap::<&String, Vec<&Lost>>::new();
    for package in lost.iter().filter(|lost| lost.record.own.as_ref().is_some_and(|own| own.product == matrix.name)) {
        by_version.entry(&package.record.identity.version).or_default().push(package);
    }
    for (native, packages) in by_version {
        let Some(version) = Version::from_native(native) else { continue };
        for source_date in file_times(repository, packages[0], native) {
            let request = Request { source_date, vars: given.vars.clone(), ..Request::of_version(version) };
            let order = Order { recipes: given.recipes.last().cloned(), request };
            if let Err(error) = repack(setup, &order, &packages, mender) {
                setup.progress.warn(&format!("the cache cannot supply {native}: {error}"));
            }
        }
    }
    Ok(())
}

/// The values of `SOURCE_DATE_EPOCH` that the version's provenance records.
fn file_times(repository: &Repository<'_>, package: &Lost, version: &str) -> BTreeSet<Option<u32>> {
    let (area, mut times) = (&package.area, BTreeSet::new());
    let head = repository.head(area).ok().flatten();
    let documents = head.and_then(|(_, snapshot)| repository.shelf(area, snapshot.shelves.get(SHELF)?).ok());
    for record in
        documents.iter().flat_map(|shelf| shelf.statements()).filter(|record| record.identity.version == version)
    {
        let statement = Statement::read(repository, &area.path(&format!("{SHELF}/{}", record.path)));
        times.extend(statement.and_then(|statement| statement.parameters()).map(|asked| asked.source_date_epoch));
    }
    if times.is_empty() { [None].into() } else { times }
}

fn repack(setup: &Setup<'_>, order: &Order, lost: &[&Lost], mender: &mut Mender<'_>) -> Result<()> {
    let workspace = pinned_workspace(setup, order, Unpinned::Recall)?;
    let (plan, cache) = (Plan::new(&workspace, &order.request)?, setup.open_cache()?);
    let builder = setup.builder(&plan, &cache);
    let mut surveys = builder.survey()?;
    builder.bring(&mut surveys, |_| true)?;
    let outcomes: Vec<Outcome> = builder.run(&surveys, |_| false)?;
    let goods = gather(&plan, &split_by_root(&plan, &builder, &outcomes)?, &outcomes)?;
    let compressors = Compressors::new(&cache, plan.matrix);
    for Lost { file, record, .. } in lost {
        let local = mender.site.scratch().join(format!("repacked-{}", record.sha256));
        let is_it = |good: &&crate::ops::build::Good| {
            good.package.name == record.identity.name && Some(good.package.fingerprint()) == record.fingerprint()
        };
        if let Some(good) = goods.iter().find(is_it).filter(|_| !local.exists()) {
            compressors.prepare([&good.package].into_iter())?;
            crate::pack::write_file(&local, &good.package, compressors.of(good.package.format), None)?;
            record.sign_as_before(&local)?;
        }
        mender.put(file, &local)?;
    }
    Ok(())
}
