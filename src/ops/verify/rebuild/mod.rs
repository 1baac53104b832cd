//! Builds published packages again from the workspace, in an empty cache, and compares.

mod choice;
mod compare;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

pub use self::compare::Verdict;

use self::choice::{Batch, Chosen};
use self::compare::{Difference, Pair};
use crate::build::{Builder, Survey};
use crate::model::{Channel, Error, Result, Stage, wording};
use crate::ops::build::{Compressors, Good, gather, split_by_root};
use crate::ops::lock::{Unpinned, pinned_workspace};
use crate::ops::plan::TaskReport;
use crate::ops::{Filter, Order, Setup};
use crate::plan::{Plan, Release, Request};
use crate::repo::Repository;
use crate::repo::provenance::Statement;
use crate::repo::verify::Stocked;
use crate::store::{Readable, atomic};
use crate::workspace::Matrix;

#[derive(Default, Serialize)]
pub struct Rebuilt {
    pub packages: Vec<Compared>,
    /// Where the workspace or this machine is not as the provenance says.
    pub changed_inputs: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Compared {
    /// In the repository.
    pub path: String,
    pub result: Verdict,
    pub differences: Vec<Difference>,
}

impl Rebuilt {
    /// One for each file name, since distros share their packages.
    pub fn problems(&self) -> Vec<Error> {
        let help = match self.changed_inputs.is_empty() {
            true => {
                "check out the commit that it was built from; if this is it, the recipe does not build reproducibly"
                    .into()
            }
            false => format!("since it was published: {}", wording::some_of(&self.changed_inputs, 4)),
        };
        let problem = |package: &Compared| {
            let (name, count) = (crate::model::path::name(&package.path), package.differences.len());
            let lines = package.differences.iter().take(20).map(|file| format!("{}: {}", file.path, file.how));
            let more = (count > 20).then(|| format!("and {} more, which `--json` lists", count - 20));
            let error = match package.result {
                Verdict::Identical | Verdict::SameFiles => return None,
                Verdict::NotRebuilt => Error::job(format!("the workspace does not make {name}")),
                Verdict::Different if count == 0 => {
                    Error::job(format!("{name} has other dependencies, scripts or words when built again"))
                }
                Verdict::Different => {
                    Error::job(format!("{name} differs in {} when built again", wording::count(count, "file")))
                        .quote(wording::list(lines.chain(more), "\n"))
                }
            };
            Some((error.message.clone(), error.help(&help)))
        };
        self.packages.iter().filter_map(problem).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

pub fn rebuild(
    setup: &Setup<'_>,
    repository: &Repository<'_>,
    shelves: &[Stocked<'_>],
    filter: &Filter,
) -> Result<Rebuilt> {
    let matrix = setup.required_matrix()?;
    let mut report = Rebuilt::default();
    for batch in choice::batches(repository, shelves, &matrix.name, filter)? {
        rebuild_batch(setup, repository, &batch, &order_of(setup, &batch, &matrix)?, &mut report)?;
    }
    Ok(report)
}

fn order_of(setup: &Setup<'_>, batch: &Batch<'_>, matrix: &Matrix) -> Result<Order> {
    let asked = batch.statements().first().map(|statement| statement.parameters()).transpose()?.unwrap_or_default();
    let distro = |chosen: &Chosen<'_>| match chosen.stocked.shelf.kind.manager() {
        Some(_) => chosen.stocked.name.to_owned(),
        None => matrix.output.portable.id.clone(),
    };
    let (channel, rc, date) = match batch.version.stage {
        Stage::Dev(time) => (Channel::Dev, None, time),
        Stage::Nightly(time) => (Channel::Nightly, None, time),
        Stage::Candidate(number) => (Channel::Rc, Some(number), jiff::Timestamp::UNIX_EPOCH),
        Stage::Final => (Channel::Stable, None, jiff::Timestamp::UNIX_EPOCH),
    };
    let request = Request {
        gfx: batch.targets().into_iter().map(String::from).collect(),
        gpus: Vec::new(),
        distros: batch.packages.iter().map(distro).collect::<BTreeSet<_>>().into_iter().collect(),
        version: Some(batch.version.product),
        release: (channel != Channel::Dev).then_some(Release::Number(batch.version.release)),
        channel,
        rc,
        date,
        source_date: asked.source_date_epoch,
        vars: asked.vars.into_iter().collect(),
    };
    Ok(Order { recipes: asked.recipes.map(|folder| setup.folder.join(folder)), request })
}

/// The tasks of these packages' recipes, or all of a root's for a tarball or wheel, and those that they need.
fn wanted_tasks(plan: &Plan<'_>, batch: &Batch<'_>) -> BTreeSet<usize> {
    let recipes: BTreeSet<Option<&String>> = batch
        .packages
        .iter()
        .map(|chosen| {
            chosen.record.own.as_ref()?.recipe.as_ref().filter(|_| chosen.stocked.shelf.kind.manager().is_some())
        })
        .collect();
    let is_wanted = |index: &usize| recipes.contains(&None) || recipes.contains(&Some(&plan.tasks[*index].recipe));
    plan.with_needs((0..plan.tasks.len()).filter(is_wanted))
}

fn rebuild_batch(
    setup: &Setup<'_>,
    repository: &Repository<'_>,
    batch: &Batch<'_>,
    order: &Order,
    report: &mut Rebuilt,
) -> Result<()> {
    let workspace = pinned_workspace(setup, order, Unpinned::Resolve)?;
    let plan = Plan::new(&workspace, &order.request)?;
    let wanted = wanted_tasks(&plan, batch);
    let usual = setup.open_local_cache()?;
    let folder = usual.temporary_folder()?;
    let empty = usual.empty_twin(folder.path())?;
    let builder = Builder { cache: &empty, ..setup.builder(&plan, &usual) };
    let surveys = builder.survey()?;
    for statement in batch.statements() {
        report
            .changed_inputs
            .extend(wanted.iter().flat_map(|&index| changed_inputs(statement, &plan.tasks[index].id, &surveys[index])));
    }

    let outcomes = builder.run(&surveys, |index| wanted.contains(&index))?;
    TaskReport::note_outcomes(&mut TaskReport::of_all(&plan, &surveys), &outcomes).map_or(Ok(()), Err)?;
    let goods = gather(&plan, &split_by_root(&plan, &builder, &outcomes)?, &outcomes)?;
    report.packages.extend(compare_all(&plan, &builder, repository.place, batch, &goods)?);
    // Builds may leave folders that a plain removal cannot empty.
    atomic::remove_tree(folder.path())
}

fn changed_inputs(statement: &Statement, task: &str, survey: &Survey) -> Vec<String> {
    let then = statement.inputs_of(task);
    let changes = then.map(|then| survey.inputs.changes_since(&then)).unwrap_or_default();
    changes.into_iter().map(|change| format!("{task}: {change}")).collect()
}

fn compare_all(
    plan: &Plan<'_>,
    builder: &Builder<'_>,
    place: &dyn Readable,
    batch: &Batch<'_>,
    goods: &[Good],
) -> Result<Vec<Compared>> {
    let goods: BTreeMap<(&str, String), &Good> =
        goods.iter().map(|good| ((good.shelf.as_str(), good.path(plan)), good)).collect();
    let pairs = batch.packages.iter().map(|chosen| Pair {
        path: chosen.stocked.path(&chosen.record.path),
        record: chosen.record,
        is_by_this_rockpkg: chosen.statement.as_ref().is_some_and(|statement| statement.is_by_this_rockpkg()),
        rebuilt: goods.get(&(chosen.stocked.name, chosen.record.path.clone())).map(|good| &good.package),
    });
    let pairs: Vec<Pair<'_>> = pairs.collect();
    let distinct: BTreeMap<_, &Pair<'_>> = pairs.iter().map(|pair| (pair.likeness(), pair)).collect();
    let compressors = Compressors::new(builder.cache, plan.matrix);
    compressors.prepare(distinct.values().filter_map(|pair| pair.rebuilt))?;
    builder.progress.phase("compare", distinct.len());
    let compared = distinct.into_par_iter().map(|(likeness, pair)| {
        let found = pair.compare(place, &compressors, builder.cache.temporary_folder()?.path())?;
        builder.progress.tick();
        Ok((likeness, found))
    });
    let compared = compared.collect::<Result<BTreeMap<_, _>>>()?;
    let row = |pair: &Pair<'_>| {
        let (result, differences) = compared[&pair.likeness()].clone();
        Compared { path: pair.path.clone(), result, differences }
    };
    Ok(pairs.iter().map(row).collect())
}
