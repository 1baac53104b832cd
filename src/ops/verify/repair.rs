//! `verify --repair`. It compiles nothing.

use crate::build::{Outcome, Unpinned, download_builds};
use crate::model::{Result, Version};
use crate::ops::context::GlobalContext;
use crate::ops::lock::pinned_for_images;
use crate::pack;
use crate::pack::Compressors;
use crate::plan::{BuildRequest, Plan, Request};
use crate::repo::{Repository, take_recorded};
use crate::sign::Keyring;
use crate::split::split_by_root;
use crate::verify::rebuild::RebuildFlags;
use crate::verify::{Lost, Restorer, VerifyOptions, by_version, file_times, records_beside, repair_repository};

/// Returns what was restored.
pub fn repair(context: &GlobalContext<'_>, trust: Option<&Keyring>, options: &VerifyOptions) -> Result<Vec<String>> {
    repair_repository(&context.publish_options(), &*context.storage()?, trust, options, |repository, lost, restorer| {
        from_cache(context, repository, lost, &options.flags, restorer)
    })
}

fn from_cache(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    lost: &[Lost],
    flags: &RebuildFlags,
    restorer: &mut Restorer<'_>,
) -> Result<()> {
    let Some(matrix) = context.matrix()? else { return Ok(()) };
    for (native, packages) in by_version(lost, &matrix.name) {
        let Some(version) = Version::from_native(native) else { continue };
        for source_date in file_times(repository, packages[0], native) {
            let request = Request { source_date, vars: flags.vars.clone(), ..Request::of_version(version) };
            let build = BuildRequest { recipes: flags.recipes.last().cloned(), request };
            if let Err(error) = repack(context, repository, &build, &packages, restorer) {
                context.progress.warn(&format!("the cache cannot supply {native}: {error}"));
            }
        }
    }
    Ok(())
}

fn repack(
    context: &GlobalContext<'_>,
    repository: &Repository<'_>,
    build: &BuildRequest,
    lost: &[&Lost],
    restorer: &mut Restorer<'_>,
) -> Result<()> {
    // A base that cannot be had must not keep other files from being packed.
    let packs = |image: &str| lost.iter().any(|lost| lost.record.image_name() == Some(image));
    let mut workspace = pinned_for_images(context, build, Unpinned::UseCached, &packs)?;
    workspace.matrix.images.retain(|name, _| packs(name));
    let (plan, cache) = (Plan::new(&workspace, &build.request)?, context.open_cache()?);
    let mut states = context.key_calculator(&plan, &cache, None).task_states()?;
    download_builds(&cache, &plan.tasks, &mut states, |_| true, context.progress)?;
    let outcomes: Vec<Outcome> = states.iter().map(Outcome::of_cached).collect();
    let roots = context.roots(&cache);
    let mut artifacts = pack::artifacts(&plan, &split_by_root(&plan, &outcomes, roots)?, &outcomes, roots)?;
    let records = records_beside(repository, lost);
    take_recorded(&plan, &mut artifacts, records.iter().map(|(subrepo, record)| (subrepo.as_str(), &**record)));
    restorer.repack(lost, &artifacts, &Compressors::new(&cache, plan.matrix))
}
