//! What a build would do, and why. It uses no network and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Order, Setup};
use crate::build::{Status, Survey};
use crate::model::{Channel, Digest, Format, PackageName, Result, Target};
use crate::plan::{Plan, Planned, Release, Task};
use crate::repo::Repository;
use crate::store::Cache;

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
#[serde(rename_all = "kebab-case")]
pub enum TaskStatus {
    Cached,
    /// Packed from where it lies.
    Prebuilt,
    ToBuild,
    Built,
    Failed,
    NotRun,
}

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
}

impl TaskReport {
    pub(super) fn of_all(plan: &Plan<'_>, surveys: &[Survey]) -> Vec<Self> {
        let report = |(task, survey): (&Task, &Survey)| {
            let (status, reason) = match &survey.status {
                Status::Cached(_) => (TaskStatus::Cached, None),
                Status::InPlace(_) => (TaskStatus::Prebuilt, None),
                Status::MustRun(reason) => (TaskStatus::ToBuild, Some(reason.to_string())),
            };
            Self {
                id: task.id.clone(),
                recipe: task.recipe.clone(),
                target: task.target,
                root: task.root.name.clone(),
                needs: task.needs.iter().map(|&need| plan.tasks[need].id.clone()).collect(),
                key: survey.key,
                status,
                reason,
            }
        };
        plan.tasks.iter().zip(surveys).map(report).collect()
    }
}

/// A package with its declared dependencies. Those on libraries are known only once it is built.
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

#[derive(Serialize)]
pub struct PlanReport {
    #[serde(flatten)]
    pub overview: Overview,
    pub cells: BTreeMap<String, BTreeSet<Target>>,
    pub tasks: Vec<TaskReport>,
    pub packages: Vec<PackageReport>,
}

pub fn plan(setup: &Setup<'_>, order: &Order) -> Result<PlanReport> {
    let workspace = setup.workspace(order)?;
    let mut plan = Plan::new(&workspace, &order.request)?;
    if order.request.release == Some(Release::Next) {
        plan.version.release = next_release(&plan, Repository::find(&*setup.site()?, None)?.as_ref())?;
    }
    let cache = Cache::peek(&setup.cache_folder())?;
    let surveys = setup.builder(&plan, &cache).survey()?;

    let mut packages = BTreeMap::<&PackageName, PackageReport>::new();
    for column in &plan.columns {
        for planned in &column.packages {
            let package = packages.entry(&planned.name).or_insert_with(|| package_report(&plan, planned));
            package.depends.extend(planned.depends.iter().map(|name| plan.spell(name, Format::Deb)));
            package.distros.push(column.distro.id.clone());
        }
    }
    Ok(PlanReport {
        overview: (&plan).into(),
        cells: plan.columns.iter().map(|column| (column.distro.id.clone(), column.targets.clone())).collect(),
        tasks: TaskReport::of_all(&plan, &surveys),
        packages: packages.into_values().collect(),
    })
}

fn package_report(plan: &Plan<'_>, planned: &Planned) -> PackageReport {
    let external =
        planned.external.iter().filter_map(|other| other.dependency(Format::Deb).or(other.dependency(Format::Rpm)));
    PackageReport {
        name: plan.spell(&planned.name, Format::Deb),
        rpm_name: plan.spell(&planned.name, Format::Rpm),
        recipe: planned.name.recipe.clone(),
        target: planned.name.part.target(),
        meta: planned.is_meta,
        depends: BTreeSet::new(),
        external: external.map(|dependency| dependency.to_string()).collect(),
        distros: Vec::new(),
    }
}

/// One more than the highest release that any channel has ever held of the plan's version.
pub(super) fn next_release(plan: &Plan<'_>, repository: Option<&Repository<'_>>) -> Result<u32> {
    let (lead, product) = (plan.version.upstream() + "-", format!("{}-", plan.matrix.name));
    let mut next = plan.version.release;
    let Some(repository) = repository else { return Ok(next) };
    for (area, (_, snapshot)) in repository.channel_heads()? {
        for shelf in repository.shelves(&area, &snapshot)?.values() {
            let ours = shelf.ever_published().filter(|(name, _)| name.starts_with(&product));
            let releases = ours.filter_map(|(_, version)| version.strip_prefix(&lead)?.parse::<u32>().ok());
            next = releases.map(|release| release.saturating_add(1)).fold(next, u32::max);
        }
    }
    Ok(next)
}
