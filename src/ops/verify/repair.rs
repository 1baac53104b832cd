//! `verify --repair`. It compiles nothing.

use crate::build::Outcome;
use crate::model::{Result, Version};
use crate::ops::build::split;
use crate::ops::context::{BuildRequest, GlobalContext};
use crate::ops::lock::{Unpinned, pinned_workspace};
use crate::pack;
use crate::pack::{BuildOutput, Compressors};
use crate::plan::{Plan, Request};
use crate::repo::Repository;
use crate::sign::Keyring;
use crate::verify::rebuild::RebuildFlags;
use crate::verify::{Lost, Restorer, VerifyOptions, by_version, file_times, repair_repository};

/// Returns what was restored.
pub fn repair(context: &GlobalContext<'_>, trust: Option<&Keyring>, options: &VerifyOptions) -> Result<Vec<String>> {
    repair_repository(
        &context.publish_options(),
        &*context.storage()?,
        trust,
        &options.section,
        |repository, lost, restorer| from_cache(context, repository, lost, &options.flags, restorer),
    )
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
            let request = BuildRequest { recipes: flags.recipes.last().cloned(), request };
            if let Err(error) = repack(context, &request, &packages, restorer) {
                context.progress.warn(&format!("the cache cannot supply {native}: {error}"));
            }
        }
    }
    Ok(())
}

fn repack(
    context: &GlobalContext<'_>,
    request: &BuildRequest,
    lost: &[&Lost],
    restorer: &mut Restorer<'_>,
) -> Result<()> {
    let workspace = pinned_workspace(context, request, Unpinned::Recall)?;
    let (plan, cache) = (Plan::new(&workspace, &request.request)?, context.open_cache()?);
    let builder = context.builder(&plan, &cache);
    let mut states = builder.task_states()?;
    builder.bring(&mut states, |_| true)?;
    let outcomes: Vec<Outcome> = builder.run(&states, |_| false)?;
    let artifacts = pack::artifacts(&BuildOutput {
        plan: &plan,
        splits: &split(&plan, &builder, &outcomes)?,
        outcomes: &outcomes,
    })?;

    restorer.repack(lost, &artifacts, &Compressors::new(&cache, plan.matrix))
}
