//! Widens a selection of recipes until its packages are those that a build of all recipes gives.

use std::collections::{BTreeMap, BTreeSet};

use super::compile::Engine;
use crate::build::{Outcome, download_builds};
use crate::model::{Error, Result, wording};
use crate::ops::context::GlobalContext;
use crate::plan::{BuildRequest, Plan, Task};
use crate::split::{Doubt, Unselected};
use crate::store::cache::Cache;
use crate::sys::process;
use crate::workspace::Workspace;

/// A build whose tasks have run.
pub struct Selection<'a> {
    pub context: &'a GlobalContext<'a>,
    pub engine: &'a Engine,
    pub workspace: &'a Workspace,
    pub build: &'a BuildRequest,
    pub plan: &'a Plan<'a>,
    pub outcomes: &'a [Outcome],
    pub cache: &'a Cache,
}

impl Selection<'_> {
    /// The engine for a wider selection, if other recipes change this one's packages.
    /// With `will_publish`, those that may do so are built to find out.
    pub fn widened(&self, will_publish: bool) -> Result<Option<Engine>> {
        if !self.plan.is_partial() || self.plan.columns.is_empty() && self.plan.images.is_empty() {
            return Ok(None);
        }
        let (whole, progress) = (Plan::new(self.workspace, &self.build.only([]).request)?, self.context.progress);
        let mut known = self.cached(&whole)?;
        known.extend(by_id(self.plan, self.outcomes.to_vec()));
        loop {
            let outcome = |id: &String| known.get(id).cloned().unwrap_or(Outcome::NotRun);
            let outcomes: Vec<Outcome> = whole.tasks.iter().map(|task| outcome(&task.id)).collect();
            let roots = self.context.roots(self.cache);
            let others = Unselected { whole: &whole, outcomes: &outcomes, recipes: &self.plan.left_out, roots };
            let joining = others.that_matter()?;
            if !joining.is_empty() {
                let reason = format!("the selected packages depend on the files of {}", wording::some_of(&joining, 6));
                let engine = self.engine_for(self.plan.named.union(&joining).cloned().collect(), &reason)?;
                progress.note(&format!("{reason}, so those are packed too"));
                return Ok(Some(engine));
            }
            match others.doubt() {
                None => return Ok(None),
                Some(Doubt { recipes, reason }) if !will_publish => {
                    let names = wording::some_of(recipes, 6);
                    progress.note(&format!("{reason}; before publishing, {names} would be built to find out"));
                    return Ok(None);
                }
                Some(doubt) => known.extend(self.settle(doubt, &whole)?),
            }
        }
    }

    /// A recipe whose source is missing must not stop a build that does not need it.
    fn cached(&self, whole: &Plan<'_>) -> Result<BTreeMap<String, Outcome>> {
        let Ok(mut states) = self.context.key_calculator(whole, self.cache, None).task_states() else {
            return Ok(BTreeMap::new());
        };
        download_builds(self.cache, &whole.tasks, &mut states, |_| true, self.context.progress)?;
        Ok(by_id(whole, states.iter().map(Outcome::of_cached).collect()))
    }

    /// Gives each task of the recipes a result or a failure. A failure does not stop the selection, which was not told
    /// to need them.
    fn settle(&self, Doubt { recipes, reason }: Doubt, whole: &Plan<'_>) -> Result<BTreeMap<String, Outcome>> {
        let (progress, names) = (self.context.progress, wording::some_of(&recipes, 6));
        let engine = self.engine_for(self.plan.named.union(&recipes).cloned().collect(), &reason)?;
        progress.note(&format!("{reason}; building {names} to find out, which `--no-publish` does not"));
        // One missing source fails the keys of all.
        let mut outcomes = self.compile(&engine, &recipes).unwrap_or_else(|_| {
            recipes.iter().flat_map(|recipe| self.compile(&engine, &[recipe.clone()].into())).flatten().collect()
        });
        if process::is_stopping() {
            return Err(Error::interrupted());
        }
        outcomes.retain(|_, outcome| outcome.staged_tree().is_some());
        let tasks = whole.tasks.iter().filter(|task| recipes.contains(&task.recipe));
        let failed: Vec<&Task> = tasks.filter(|task| !outcomes.contains_key(&task.id)).collect();
        if !failed.is_empty() {
            progress.warn(&format!(
                "{} did not build, so the selected packages are made without\n\
                 if a build of all recipes later changes them, it needs `--release next`",
                wording::some_of(failed.iter().map(|task| &task.id), 6)
            ));
        }
        outcomes.extend(failed.into_iter().map(|task| (task.id.clone(), Outcome::Failed(Error::job(&reason)))));
        Ok(outcomes)
    }

    fn compile(&self, engine: &Engine, recipes: &BTreeSet<String>) -> Result<BTreeMap<String, Outcome>> {
        let context = self.context;
        let mut plan = Plan::new(self.workspace, &engine.build_request(context)?.0.request)?;
        // The selected tasks have had their turn, and some may have failed.
        let tasks = plan.tasks.iter().filter(|task| recipes.contains(&task.recipe));
        plan.keep_tasks(&tasks.map(|task| task.id.clone()).collect::<Vec<_>>())?;
        let keys = context.key_calculator(&plan, self.cache, None);
        let mut states = keys.task_states()?;
        download_builds(self.cache, &plan.tasks, &mut states, |_| true, context.progress)?;
        Ok(by_id(&plan, engine.run(context, self.workspace, &plan, &keys, &states, true)?))
    }

    fn engine_for(&self, recipes: BTreeSet<String>, reason: &str) -> Result<Engine> {
        match self.engine {
            Engine::Local(_) => Ok(Engine::Local(self.build.only(recipes))),
            Engine::Slurm(_) => Ok(Engine::Slurm(self.build.only(recipes))),
            Engine::Collect(name) => Err(Error::input(format!("the plan `{name}` has too few recipes: {reason}"))
                .help(format!("save it again for `{}`; what is built stays cached", wording::list(recipes, " ")))),
        }
    }
}

fn by_id(plan: &Plan<'_>, outcomes: Vec<Outcome>) -> BTreeMap<String, Outcome> {
    plan.tasks.iter().map(|task| task.id.clone()).zip(outcomes).collect()
}
