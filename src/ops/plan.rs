//! What a build would do, and why. It changes nothing, unless it is to be saved.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::context::{BuildRequest, GlobalContext};
use super::fan_out::Service;
use super::lock::{Unpinned, pinned_workspace};
use super::saved_plan::SavedPlan;
use crate::build::{Outcome, Status, TaskState, backlog};
use crate::model::{Channel, DevSuffix, Digest, Error, Fault, Format, PackageName, Result, Target, wording};
use crate::plan::{Plan, Planned, Release, Task};
use crate::repo::{Repository, next_release};
use crate::store::cache::Cache;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Overview {
    pub product: String,
    pub version: String,
    pub channel: Channel,
    pub prefix: String,
    pub notice: Option<String>,
    pub targets: BTreeSet<Target>,
    pub distros: Vec<String>,
}

impl From<&Plan<'_>> for Overview {
    fn from(plan: &Plan<'_>) -> Self {
        Self {
            product: plan.matrix.name.clone(),
            version: plan.version.native(),
            channel: plan.channel,
            prefix: plan.prefix.clone(),
            notice: plan.matrix.notice.clone(),
            targets: plan.targets(),
            distros: plan.columns.iter().map(|column| column.distro.id.clone()).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum TaskStatus {
    #[serde(rename = "cached")]
    Cached,
    /// Packed from where it lies.
    #[serde(rename = "prebuilt")]
    Prebuilt,
    #[serde(rename = "to-build")]
    ToBuild,
    #[serde(rename = "built")]
    Built,
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "not-run")]
    NotRun,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct TaskReport {
    pub id: String,
    pub recipe: String,
    pub target: Option<Target>,
    pub root: String,
    pub needs: Vec<String>,
    pub key: Digest,
    pub status: TaskStatus,
    /// Why it is not cached.
    pub reason: Option<String>,
    /// How long it took to build.
    pub seconds: Option<f64>,
}

impl TaskReport {
    pub(super) fn of_all(plan: &Plan<'_>, states: &[TaskState]) -> Vec<Self> {
        let report = |(task, state): (&Task, &TaskState)| {
            let (status, reason, seconds) = match &state.status {
                Status::Cached(stage) => (TaskStatus::Cached, None, Some(stage.about.seconds)),
                Status::InBucket(record) => (TaskStatus::Cached, None, Some(record.about.seconds)),
                Status::InPlace(_) => (TaskStatus::Prebuilt, None, None),
                Status::MustRun(reason) => (TaskStatus::ToBuild, Some(reason.to_string()), None),
            };
            Self {
                id: task.id.clone(),
                recipe: task.recipe.clone(),
                target: task.target,
                root: task.root.name.clone(),
                needs: task.needs.iter().map(|&need| plan.tasks[need].id.clone()).collect(),
                key: state.key,
                status,
                reason,
                seconds,
            }
        };
        plan.tasks.iter().zip(states).map(report).collect()
    }

    /// Returns the failures as one error.
    pub(super) fn note_outcomes(tasks: &mut [Self], outcomes: &[Outcome]) -> Option<Error> {
        let mut failures = Vec::new();
        for (task, outcome) in tasks.iter_mut().zip(outcomes).filter(|(task, _)| task.status == TaskStatus::ToBuild) {
            task.status = match outcome {
                Outcome::Done(stage) => {
                    task.seconds = Some(stage.about.seconds);
                    TaskStatus::Built
                }
                Outcome::NotRun => TaskStatus::NotRun,
                Outcome::Failed(error) => {
                    failures.push((task.id.clone(), error.clone()));
                    TaskStatus::Failed
                }
            };
        }
        if failures.len() < 2 || failures.iter().any(|(_, error)| error.fault == Fault::Interrupted) {
            return failures.into_iter().map(|(_, error)| error).max_by_key(|error| error.fault == Fault::Interrupted);
        }
        let (ids, mut errors): (Vec<String>, Vec<Error>) = failures.into_iter().unzip();
        // A source that cannot be fetched fails every target alike.
        errors.dedup_by(|a, b| a.message == b.message);
        Some(Error::many(
            format!("{} failed: {}", wording::count(ids.len(), "task"), wording::some_of(&ids, 8)),
            errors,
        ))
    }
}

/// A package with its declared dependencies. Those on libraries are known only once it is built.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PackageReport {
    pub name: String,
    pub rpm_name: String,
    pub recipe: String,
    pub target: Option<Target>,
    pub meta: bool,
    pub depends: BTreeSet<String>,
    pub external: Vec<String>,
    pub distros: Vec<String>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PlanReport {
    #[serde(flatten)]
    pub overview: Overview,
    pub cells: BTreeMap<String, BTreeSet<Target>>,
    pub tasks: Vec<TaskReport>,
    pub packages: Vec<PackageReport>,
    /// The name that it was saved under.
    pub plan: Option<String>,
    /// What the CI service reads.
    pub ci: Option<String>,
}

/// A plan is saved if either is given.
pub struct Saving {
    pub name: Option<String>,
    pub service: Option<Service>,
}

pub fn plan(context: &GlobalContext<'_>, request: &BuildRequest, saving: &Saving) -> Result<PlanReport> {
    let is_saved = saving.name.is_some() || saving.service.is_some();
    let workspace =
        pinned_workspace(context, request, if is_saved { Unpinned::PackageRecord } else { Unpinned::Recall })?;
    let mut plan = Plan::new(&workspace, &request.request)?;
    if request.request.release == Some(Release::Next) {
        plan.version.release = next_release(&plan, Repository::find(&*context.storage()?, None)?.as_ref())?;
    }
    let cache =
        if is_saved { context.open_cache() } else { context.with_bucket(Cache::peek(&context.cache_folder())?) }?;
    let builder = context.builder(&plan, &cache);
    let states = builder.task_states()?;
    let save = || {
        // What only this machine has must reach the workers, since none of them will build it.
        builder.share(states.iter().filter(|state| state.stage().is_some()).map(|state| state.key))?;
        SavedPlan::new(context, &workspace, request, &builder, &states)?.save(&cache, saving.name.as_deref())
    };
    let name = is_saved.then(save).transpose()?;
    let describe =
        |(service, name): (Service, &String)| service.describe(name, &plan.tasks, &backlog(&plan.tasks, &states));
    let ci = saving.service.zip(name.as_ref()).map(describe).transpose()?;

    let mut packages = BTreeMap::<&PackageName, PackageReport>::new();
    for column in &plan.columns {
        for planned in &column.packages {
            let package = packages.entry(&planned.name).or_insert_with(|| package_report(&plan, planned));
            package.depends.extend(planned.depends.iter().map(|name| plan.spell(name, DevSuffix::Dev)));
            package.distros.push(column.distro.id.clone());
        }
    }
    Ok(PlanReport {
        overview: (&plan).into(),
        cells: plan.columns.iter().map(|column| (column.distro.id.clone(), column.targets.clone())).collect(),
        tasks: TaskReport::of_all(&plan, &states),
        packages: packages.into_values().collect(),
        plan: name,
        ci,
    })
}

fn package_report(plan: &Plan<'_>, planned: &Planned) -> PackageReport {
    let external =
        planned.external.iter().filter_map(|other| other.dependency(Format::Deb).or(other.dependency(Format::Rpm)));
    PackageReport {
        name: plan.spell(&planned.name, DevSuffix::Dev),
        rpm_name: plan.spell(&planned.name, DevSuffix::Devel),
        recipe: planned.name.recipe.clone(),
        target: planned.name.part.target(),
        meta: planned.is_meta,
        depends: BTreeSet::new(),
        external: external.map(|dependency| dependency.to_string()).collect(),
        distros: Vec::new(),
    }
}
