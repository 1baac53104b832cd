//! `rockpkg plan`

use super::flags::Selection;
use super::output::{Output, table};
use crate::model::{Result, wording};
use crate::ops::plan::{Overview, PlanReport, TaskStatus};
use crate::ops::{self, Setup};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, setup: &Setup<'_>) -> Result<Output> {
        Output::new(ops::plan::plan(setup, &self.selection.order()?)?, text)
    }
}

pub fn headline(overview: &Overview) -> String {
    let Overview { product, version, channel, targets, distros, .. } = overview;
    let targets =
        if targets.len() > 4 { wording::count(targets.len(), "target") } else { wording::list(targets, ", ") };
    let distros = match distros.len() {
        0 => String::new(),
        1..=4 => format!(" on {}", distros.join(", ")),
        count => format!(" on {count} distros"),
    };
    format!("{product} {version} ({channel}) for {targets}{distros}")
}

fn text(plan: &PlanReport) -> String {
    let tasks = plan.tasks.iter().map(|task| {
        let status = match &task.reason {
            Some(reason) => format!("will run: {reason}"),
            None if task.status == TaskStatus::Prebuilt => "prebuilt".into(),
            None => "cached".into(),
        };
        [task.id.clone(), status, task.needs.join(", ")]
    });
    let packages = plan.packages.iter().map(|package| {
        let external = package.external.iter().map(|name| format!("{name}*"));
        [package.name.clone(), wording::list(package.depends.iter().cloned().chain(external), ", ")]
    });
    let has_external = plan.packages.iter().any(|package| !package.external.is_empty());
    let to_run = plan.tasks.iter().filter(|task| task.status == TaskStatus::ToBuild).count();
    format!(
        "{}, in {}\n\n{}\n{}{}\n{to_run} of {} will run.\n",
        headline(&plan.overview),
        plan.overview.prefix,
        table(["task", "state", "after"], tasks),
        table(["package", "depends on"], packages),
        if has_external { "* from another repository\n" } else { "" },
        wording::count(plan.tasks.len(), "task"),
    )
}
