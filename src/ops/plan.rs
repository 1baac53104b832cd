//! What a build would do, and why. It changes nothing, unless it is to be saved.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::context::GlobalContext;
use super::lock::pinned_workspace;
use crate::build::{
    CiService, KeyCalculator, SavedPlan, TaskReport, TaskState, Unpinned, backlog, count_only_shared, upload_builds,
};
use crate::model::{Result, Target};
use crate::plan::{BuildRequest, ImageReport, Overview, PackageReport, Plan, Release};
use crate::repo::{Repository, next_release};
use crate::split::check_scripts;
use crate::store::cache::Cache;
use crate::testing::{TestReport, TestStatus};
use crate::workspace::Workspace;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PlanReport {
    #[serde(flatten)]
    pub overview: Overview,
    pub cells: BTreeMap<String, BTreeSet<Target>>,
    pub tasks: Vec<TaskReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestReport>,
    pub packages: Vec<PackageReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageReport>,
    /// The name that it was saved under.
    pub plan: Option<String>,
    /// What the CI service reads.
    pub ci: Option<String>,
}

/// A plan is saved if either is given.
pub struct Saving {
    pub name: Option<String>,
    pub service: Option<CiService>,
}

pub fn plan(context: &GlobalContext<'_>, build: &BuildRequest, saving: &Saving) -> Result<PlanReport> {
    let is_saved = saving.name.is_some() || saving.service.is_some();
    let workspace =
        pinned_workspace(context, build, if is_saved { Unpinned::UpdateLockFile } else { Unpinned::UseCached })?;
    let mut plan = Plan::new(&workspace, &build.request)?;
    check_scripts(&plan)?;
    if build.request.release == Some(Release::Next) {
        plan.version.release = next_release(&plan, Repository::find(&*context.storage()?, None)?.as_ref())?;
    }
    let cache =
        if is_saved { context.open_cache() } else { context.with_bucket(Cache::peek(&context.cache_folder())?) }?;
    let mut keys = context.key_calculator(&plan, &cache, None);
    keys.local_folders.excluded.extend(saving.name.as_deref().and_then(SavedPlan::file));
    let mut states = keys.task_states()?;
    let save = || {
        // No worker will build what is cached here, so the workers must be able to download it.
        let cached = states.iter().filter(|state| state.staged_tree().is_some());
        match upload_builds(&cache, cached.flat_map(TaskState::keys), context.progress) {
            Err(error) if error.is_denied => count_only_shared(&cache, &mut states)?,
            result => result?,
        }
        let name = save_plan(context, &workspace, build, &keys, &states, saving.name.as_deref())?;
        SavedPlan::share(&cache, &name, context.progress).map(|()| name)
    };
    let name = is_saved.then(save).transpose()?;
    if let Some(bucket) = cache.bucket.as_ref().filter(|bucket| bucket.has_denied_every_read()) {
        let url = bucket.url();
        context.progress.warn(&format!("{url} has none of the missing builds, or the credentials may not read it"));
    }
    let describe = |(service, name): (CiService, &String)| {
        service.describe(name, &plan.tasks, &backlog(&plan.tasks, &states), &plan.tests)
    };
    let ci = saving.service.zip(name.as_ref()).map(describe).transpose()?;

    Ok(PlanReport {
        overview: (&plan).into(),
        cells: plan.columns.iter().map(|column| (column.distro.id.clone(), column.targets.clone())).collect(),
        tasks: TaskReport::of_all(&plan, &states),
        tests: plan.tests.iter().map(|test| TestReport::new(test, TestStatus::Planned)).collect(),
        packages: PackageReport::of_all(&plan),
        images: ImageReport::of_all(&plan),
        plan: name,
        ci,
    })
}

/// Returns the plan's name.
pub(super) fn save_plan(
    context: &GlobalContext<'_>,
    workspace: &Workspace,
    build: &BuildRequest,
    keys: &KeyCalculator<'_>,
    states: &[TaskState],
    name: Option<&str>,
) -> Result<String> {
    let build = BuildRequest { recipes: context.recipes_of(build), request: build.request.clone() };
    let excluded = keys.local_folders.excluded.iter().filter_map(|path| context.in_workspace(path)).collect();
    SavedPlan::new(workspace, build, excluded, keys, states)?.save(keys.roots.cache, name)
}
