//! The whole path: compile, split, audit, pack, sign and publish.

mod compressors;
mod goods;
mod report;
mod shelve;

use std::collections::BTreeMap;

pub use report::Built;

use self::compressors::Compressors;
use super::plan::{TaskReport, TaskStatus, next_release};
use super::{Held, Order, Setup, keys};
use crate::build::{Builder, Outcome, Stage};
use crate::model::{Distro, Error, Fault, Format, Result, wording};
use crate::plan::{Plan, Release, Task};
use crate::repo::{Naming, Publisher, Showcase};
use crate::split::{Split, audit};

/// With `keep_going`, what could be built is published, and the report carries the failures.
pub fn build(setup: &Setup<'_>, order: &Order, keep_going: bool) -> Result<Built> {
    let workspace = setup.workspace(order)?;
    let mut plan = Plan::new(&workspace, &order.request)?;
    let (matrix, progress) = (&workspace.matrix, setup.progress);
    let site = setup.site()?;
    // A wrong key or passphrase must show before hours of compiling.
    let signer = keys::signer(setup, &*site, &[])?;

    let cache = setup.open_cache()?;
    let compressors = Compressors::new(&cache, matrix);
    let first_packed = compressors.of(matrix.output.formats.first().copied().unwrap_or(Format::Deb));
    let builder = Builder { keep_going, packing: Some((first_packed, plan.targets())), ..setup.builder(&plan, &cache) };
    let surveys = builder.survey()?;
    let outcomes = builder.run(&surveys, |_| true)?;
    let mut tasks = TaskReport::of_all(&plan, &surveys);
    let failure = note_outcomes(&mut tasks, &outcomes);
    if let Some(error) = failure.clone().filter(|error| !keep_going || error.fault == Fault::Interrupted) {
        return Err(error);
    }

    let splits = split_by_root(&plan, &builder, &outcomes)?;
    let mut goods = goods::gather(&plan, &splits, &outcomes)?;
    progress.phase("compress", 0);
    for format in Format::ALL {
        let files =
            goods.iter().filter(|good| good.package.format == format).flat_map(|good| good.package.files.iter());
        compressors.of(format).prepare(files.filter_map(|entry| entry.content()))?;
    }
    drop((splits, builder));

    let naming = Naming::of(Some(matrix));
    let mut publisher =
        Publisher::lock(&*site, &signer, &naming, setup.base_url.as_deref(), progress)?.if_its_signer()?;
    publisher.show(Showcase { notice: matrix.notice.clone(), gpus: matrix.gpus.clone() })?;
    if order.request.release == Some(Release::Next) {
        plan.version.release = next_release(&plan, Some(&publisher.repository))?;
        goods.iter_mut().for_each(|good| good.set_version(plan.version, plan.file_time()));
    }
    let mut draft = publisher.draft(plan.channel)?;
    let packer = shelve::Packer { plan: &plan, publisher: &publisher, compressors: &compressors, progress };
    let shelved = packer.shelve(&mut draft, &goods)?;
    progress.phase("publish", 0);
    let action = format!("build {} for {}", plan.version.native(), wording::some_of(plan.targets(), 4));
    let snapshot = publisher.commit(&mut draft, &action)?;

    let selected = draft.shelves.iter().filter(|(name, _)| goods.iter().any(|good| good.shelf == **name));
    Ok(Built {
        overview: (&plan).into(),
        repository: site.location(),
        base_url: publisher.base_url.clone(),
        snapshot,
        key: (&signer.certificate).into(),
        tasks,
        packages: report::files(&draft, &shelved),
        held: Held::of(plan.channel, selected),
        install: report::instructions(&plan, &publisher, &draft, &shelved)?,
        failure,
    })
}

/// Returns the failures as one error.
fn note_outcomes(tasks: &mut [TaskReport], outcomes: &[Outcome]) -> Option<Error> {
    let mut failures = Vec::new();
    for (task, outcome) in tasks.iter_mut().zip(outcomes).filter(|(task, _)| task.status == TaskStatus::ToBuild) {
        task.status = match outcome {
            Outcome::Done(_) => TaskStatus::Built,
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
    Some(Error::many(format!("{} failed: {}", wording::count(ids.len(), "task"), wording::some_of(&ids, 8)), errors))
}

fn split_by_root<'a>(
    plan: &'a Plan<'_>,
    builder: &Builder<'_>,
    outcomes: &'a [Outcome],
) -> Result<BTreeMap<&'a str, Split<'a>>> {
    let mut by_root = BTreeMap::<&str, Vec<(&Task, &Stage)>>::new();
    by_root.extend(plan.all_columns().map(|column| (column.distro.root.as_str(), Vec::new())));
    for (task, outcome) in plan.tasks.iter().zip(outcomes) {
        by_root.entry(&task.root.name).or_default().extend(outcome.stage().map(|stage| (task, stage)));
    }
    let mut splits = BTreeMap::new();
    for (root, built) in by_root {
        let mut split = Split::new(plan, &built, builder.progress)?;
        let stages: Vec<&Stage> = built.iter().map(|(_, stage)| *stage).collect();
        split.system = builder.system_libraries(&plan.matrix.roots[root], &split.outside_libraries(), &stages)?;
        let selected = plan.columns.iter().map(|column| &column.distro).filter(|distro| distro.root == root);
        let mut distros: Vec<&Distro> = selected.collect();
        if distros.is_empty() {
            distros.push(&plan.matrix.output.portable);
        }
        audit(plan, &split, &distros, builder.cache, builder.progress)?;
        splits.insert(root, split);
    }
    Ok(splits)
}
