//! `rockpkg plan`

use crate::build::{CiService, TaskStatus};
use crate::cli::flags::Selection;
use crate::cli::output::{Output, table};
use crate::cli::values;
use crate::cli::values::checked;
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::plan::{PlanReport, Saving};
use crate::plan::Overview;

#[derive(clap::Args)]
pub struct Args {
    /// Only these recipes, and those that their `needs` and `depends` name [default: all]
    #[arg(value_name = "RECIPE")]
    only: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Save the plan in the cache under this name, for `task` and `build --plan`. A name with a slash is a file
    #[arg(long, value_name = "NAME", value_parser = checked(values::plan_name))]
    save: Option<String>,
    /// Save the plan, and print the tasks that are not cached as GitHub's matrices or GitLab's child pipeline
    #[arg(long, value_name = "SERVICE", ignore_case = true)]
    ci: Option<Ci>,
    /// For GitHub: how many matrix jobs the workflow has, one after another
    #[arg(long, value_name = "N", default_value = "3", requires = "ci", value_parser = clap::value_parser!(u8).range(1..))]
    waves: u8,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Ci {
    Github,
    Gitlab,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let service = self.ci.map(|ci| match ci {
            Ci::Github => CiService::Github { waves: self.waves.into() },
            Ci::Gitlab => CiService::Gitlab,
        });
        if service.is_some() && context.cache.is_none() && context.cache_bucket.is_none() {
            context
                .progress
                .warn("the jobs will find the plan only in this workspace; pass `--cache s3://bucket/prefix`");
        }
        let report =
            ops::plan::plan(context, &self.selection.request()?.only(self.only), &Saving { name: self.save, service })?;
        Output::new(report, |report| report.ci.clone().unwrap_or_else(|| text(report)))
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

/// Says what a build of some recipes lacks.
pub fn left_out(overview: &Overview) -> String {
    match wording::some_of(&overview.left_out, 6) {
        names if names.is_empty() => names,
        names => format!("Left out: {names}. Only a build of all recipes makes tarballs and wheels.\n"),
    }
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
    let tests = plan.tests.iter().map(|test| {
        let state = if test.gpu { "test, where there is a GPU" } else { "test, unless it has passed with these files" };
        [test.id.clone(), state.into(), String::new()]
    });
    let packages = plan.packages.iter().map(|package| {
        let external = package.external.iter().map(|name| format!("{name}*"));
        [package.name.clone(), wording::some_of(package.depends.iter().cloned().chain(external), 4)]
    });
    let images = plan.images.iter().map(|image| {
        let recipes = wording::some_of(&image.recipes, 4);
        [image.name.clone(), image.base.clone(), image.distro.clone(), recipes, wording::some_of(&image.tags, 3)]
    });
    let images = table(["image", "base", "distro", "recipes", "tags"], images);
    let (packages, images) = match (plan.packages.is_empty(), plan.images.is_empty()) {
        (_, true) => (table(["package", "depends on"], packages), String::new()),
        (true, false) => (String::new(), images),
        (false, false) => (table(["package", "depends on"], packages), format!("\n{images}")),
    };
    let has_external = plan.packages.iter().any(|package| !package.external.is_empty());
    let to_run = plan.tasks.iter().filter(|task| task.status == TaskStatus::ToBuild).count();
    format!(
        "{}, in {}\n\n{}\n{}{}{}\n{to_run} of {} will run.\n{}{}",
        headline(&plan.overview),
        plan.overview.prefix,
        table(["task", "state", "after"], tasks.chain(tests)),
        packages,
        if has_external { "* from another repository\n" } else { "" },
        images,
        wording::count(plan.tasks.len(), "task"),
        left_out(&plan.overview),
        plan.plan.iter().map(|name| format!("The plan is saved as {name}.\n")).collect::<String>(),
    )
}
