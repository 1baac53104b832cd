//! The builds that are at hand, split into packages as a build of all recipes would. Nothing is compiled.

use std::collections::{BTreeMap, BTreeSet};

use crate::build::{Outcome, Roots, Status, TaskState, download_builds};
use crate::model::{Error, Format, Result, Silent};
use crate::ops::context::GlobalContext;
use crate::pack;
use crate::pack::{Artifact, Explained};
use crate::plan::{BuildRequest, Plan};
use crate::split::{Splits, split_by_root};
use crate::store::Retry;
use crate::store::cache::Cache;
use crate::workspace::Workspace;

pub struct Results<'a> {
    pub plan: Plan<'a>,
    pub outcomes: Vec<Outcome>,
    /// Why each task without a result has none, by its id.
    pub unbuilt: BTreeMap<String, String>,
    pub cache: Cache,
    offline: bool,
    retry: Retry,
}

/// Debs and rpms are what is described, since tarballs, wheels and images hold the same files.
pub fn with_native_formats(workspace: &mut Workspace, build: &BuildRequest) {
    workspace.matrix.images.clear();
    let formats = &mut workspace.matrix.output.formats;
    formats.retain(|format| !format.is_portable());
    if formats.is_empty() || !build.request.distros.is_empty() {
        *formats = [Format::Deb, Format::Rpm].into();
    }
}

impl<'a> Results<'a> {
    /// Only the builds of the recipes that `is_wanted` are fetched from a bucket.
    pub fn of(
        context: &GlobalContext<'_>,
        workspace: &'a Workspace,
        build: &BuildRequest,
        is_wanted: impl Fn(&String) -> bool,
    ) -> Result<Self> {
        let (plan, cache) = (Plan::new(workspace, &build.only([]).request)?, context.open_cache()?);
        let (mut states, mut unbuilt) = (BTreeMap::<String, TaskState>::new(), BTreeMap::new());
        let mut look_up = |plan: &Plan<'_>| -> Result<()> {
            let mut found = context.key_calculator(plan, &cache, None).task_states()?;
            download_builds(
                &cache,
                &plan.tasks,
                &mut found,
                |index| is_wanted(&plan.tasks[index].recipe),
                context.progress,
            )?;
            states.extend(plan.tasks.iter().map(|task| task.id.clone()).zip(found));
            Ok(())
        };
        // One recipe's missing source must not hide the others.
        if look_up(&plan).is_err() {
            for recipe in plan.tasks.iter().map(|task| &task.recipe).collect::<BTreeSet<_>>() {
                let of_recipe = plan.tasks.iter().filter(|task| task.recipe == *recipe);
                let ids: Vec<String> = of_recipe.map(|task| task.id.clone()).collect();
                let mut part = Plan::new(workspace, &build.only([]).request)?;
                part.keep_tasks(&ids)?;
                if let Err(error) = look_up(&part) {
                    unbuilt.extend(ids.into_iter().map(|id| (id, error.message.clone())));
                }
            }
        }
        for (id, state) in &states {
            if let Status::MustRun(reason) = &state.status {
                unbuilt.insert(id.clone(), reason.to_string());
            }
        }
        let outcomes = plan.tasks.iter().map(|task| states.get(&task.id).map_or(Outcome::NotRun, Outcome::of_cached));
        Ok(Self { outcomes: outcomes.collect(), plan, unbuilt, cache, offline: context.offline, retry: context.retry })
    }

    /// Shows `visit` the packages of all builds, after `amend`. If those cannot be split together, it is shown each of
    /// the builds that `is_wanted` alone, since that is when a packager most needs to see them.
    pub fn visit(
        &self,
        is_wanted: impl Fn(&String) -> bool,
        mut amend: impl FnMut(&mut Vec<Artifact>),
        mut visit: impl FnMut(&[Explained<'_>], &Splits<'_>),
    ) -> Option<Unsplit> {
        let mut split = |outcomes: &[Outcome], is_whole: bool| -> Result<()> {
            let roots = Roots { cache: &self.cache, offline: self.offline, retry: self.retry, progress: &Silent };
            let splits = split_by_root(&self.plan, outcomes, roots)?;
            let mut artifacts = pack::artifacts(&self.plan, &splits, outcomes, roots)?;
            if is_whole {
                amend(&mut artifacts);
            }
            visit(&Explained::all(&self.plan, &splits, &artifacts), &splits);
            Ok(())
        };
        let mut unsplit = Unsplit { error: split(&self.outcomes, true).err()?, tasks: Vec::new() };
        for (index, outcome) in self.outcomes.iter().enumerate() {
            if outcome.staged_tree().is_some() && is_wanted(&self.plan.tasks[index].recipe) {
                let mut alone = vec![Outcome::NotRun; self.outcomes.len()];
                alone[index] = outcome.clone();
                unsplit.tasks.extend(split(&alone, false).err().map(|error| (index, error)));
            }
        }
        Some(unsplit)
    }
}

/// Why the builds could not be split together.
pub struct Unsplit {
    pub error: Error,
    /// Those that could not be split alone either, by their index in the plan.
    pub tasks: Vec<(usize, Error)>,
}
