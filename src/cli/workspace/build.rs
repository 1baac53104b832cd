//! `rockpkg build`

use std::collections::BTreeSet;

use super::{plan, test};
use crate::build::{TaskReport, TaskStatus};
use crate::cli::flags::Selection;
use crate::cli::output::{Output, table};
use crate::cli::values;
use crate::cli::values::checked;
use crate::model::{Manager, Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::build::{BuildOptions, BuildReport, Built, Engine, Published, Tests, Unpublished};
use crate::site::Commands;

#[derive(clap::Args)]
pub struct Args {
    /// Only these recipes, and those that their `needs` and `depends` name [default: all]
    #[arg(value_name = "RECIPE")]
    only: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// When a task or a test fails, build and publish all that does not need it
    #[arg(long)]
    keep_going: bool,
    /// Stop before packing: needs no key, and leaves the repository alone
    #[arg(long)]
    no_publish: bool,
    /// Build the named recipes again although they are cached; all, if none is named
    #[arg(long)]
    force: bool,
    /// Publish only what has changed: a package with the same content and pins keeps the version that the channel has
    #[arg(long, conflicts_with = "no_publish")]
    changed_only: bool,
    /// Where the tasks run
    #[arg(long, value_name = "WHERE", default_value = "local", ignore_case = true)]
    on: On,
    /// Run no task: collect the results of this saved plan from the cache, and publish them
    #[arg(long, value_name = "NAME", value_parser = checked(values::plan_name))]
    #[arg(conflicts_with_all = ["on", "only", "force"], conflicts_with_all = Selection::FLAGS)]
    plan: Option<String>,
    /// Publish without running tests, or asking for their results
    #[arg(long)]
    skip_tests: bool,
    /// With --plan or --on slurm: run the tests that have not passed on this machine, although it has the key
    #[arg(long, conflicts_with = "skip_tests")]
    run_tests: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum On {
    Local,
    Slurm,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let engine = match (self.plan, self.on) {
            (Some(name), _) => Engine::Collect(name),
            (None, On::Local) => Engine::Local(self.selection.request()?.only(self.only)),
            (None, On::Slurm) => Engine::Slurm(self.selection.request()?.only(self.only)),
        };
        let tests = match (self.skip_tests, self.run_tests) {
            (true, _) => Tests::Skip,
            (_, true) => Tests::Here,
            _ => Tests::WithTasks,
        };
        let Self { keep_going, force, changed_only, .. } = self;
        let options = BuildOptions { keep_going, publish: !self.no_publish, force, changed_only, tests };
        let mut report = ops::build::build(context, &engine, options)?;
        let failure = report.failure().take();
        let built = match report {
            BuildReport::Published(built) => *built,
            BuildReport::Unpublished(report) => return Ok(Output::new(*report, unpublished)?.with_failure(failure)),
        };
        built.unindexed.iter().for_each(|unindexed| context.progress.warn(&unindexed.to_string()));
        built.stranded.iter().for_each(|stranded| context.progress.warn(&stranded.to_string()));
        Ok(Output::new(built, text)?.with_failure(failure))
    }
}

pub fn tally(tasks: &[TaskReport]) -> String {
    let count = |status: TaskStatus| tasks.iter().filter(|task| task.status == status).count();
    let failed = Some(count(TaskStatus::Failed)).filter(|count| *count > 0).map(|count| format!(", {count} failed"));
    let built = wording::count(count(TaskStatus::Built), "task");
    format!("{built} built, {} cached{}\n", count(TaskStatus::Cached), failed.unwrap_or_default())
}

/// A row for each package that has files. The first format stands for the others.
fn unpublished(report: &Unpublished) -> String {
    let first = report.packages.first().map(|package| package.format);
    let mut rows = BTreeSet::new();
    for package in report.packages.iter().filter(|package| Some(package.format) == first && package.files > 0) {
        rows.insert([package.name.clone(), package.files.to_string(), wording::size(package.installed_size)]);
    }
    let (headline, tallies) = (plan::headline(&report.overview), tally(&report.tasks) + &test::tally(&report.tests));
    format!("{headline}: not published\n{tallies}\n{}", table(["package", "files", "size"], rows))
}

/// Each distinct set of files, with the distros that got it.
fn with_equal_distros(packages: &[Published]) -> Vec<(&[Published], Vec<&str>)> {
    let content = |file: &Published| (file.sha256, file.new);
    let mut rows = Vec::<(&[Published], Vec<&str>)>::new();
    for files in packages.chunk_by(|a, b| a.distro == b.distro) {
        match rows.iter_mut().find(|(first, _)| first.iter().map(content).eq(files.iter().map(content))) {
            Some((_, distros)) => distros.push(&files[0].distro),
            None => rows.push((files, vec![&files[0].distro])),
        }
    }
    rows
}

fn steps(title: &str, commands: &Commands, switch: Option<&String>) -> String {
    let install = switch.unwrap_or(&commands.install);
    let lines = [&commands.add, &commands.check, install, &commands.run].into_iter().flat_map(|step| step.lines());
    format!("\n{title}:\n{}", String::from_iter(lines.map(|line| format!("    {line}\n"))))
}

fn text(built: &Built) -> String {
    let outcome = built.snapshot.map_or("nothing changed".into(), |id| format!("published as snapshot {id}"));
    let tallies = tally(&built.tasks) + &test::tally(&built.tests);
    let mut text = format!("{}: {outcome}\n{tallies}\n", plan::headline(&built.overview));
    let rows = with_equal_distros(&built.packages).into_iter().map(|(files, distros)| {
        let new = files.iter().filter(|file| file.new).count();
        let folder = format!(
            "{}/{}/{}",
            built.repository,
            built.overview.channel,
            if distros.len() == 1 { distros.concat() } else { format!("{{{}}}", distros.join(",")) }
        );
        let blobs: BTreeSet<_> = files.iter().flat_map(|file| &file.image).flat_map(|image| &image.blobs).collect();
        let size = wording::size(files.iter().map(|file| file.size).chain(blobs.iter().map(|blob| blob.size)).sum());
        [files[0].format.name().into(), files.len().to_string(), new.to_string(), size, folder]
    });
    text += &table(["format", "files", "new", "size", "where"], rows);
    let kept: BTreeSet<_> = built.packages.iter().filter_map(|file| Some((file.kept.as_ref()?, &file.name))).collect();
    if !kept.is_empty() {
        let versions = wording::some_of(BTreeSet::from_iter(kept.iter().map(|(version, _)| version)), 4);
        text += &format!("Unchanged: {}, left at {versions}.\n", wording::count(kept.len(), "package"));
    }

    for manager in Manager::ALL {
        if let Some(first) = built.install.iter().find(|way| way.manager == manager) {
            text += &steps(&format!("Install on {}", first.distro), &first.commands, first.switch.as_ref());
        }
    }
    if let [first, others @ ..] = &built.pull[..] {
        text += &steps(&format!("Run the image {} with podman", first.image), &first.commands, None);
        text.extend(
            others.iter().map(|other| format!("The image {} is run likewise, under its own name.\n", other.image)),
        );
    }
    let kind = if built.key.development { "the development key" } else { "the key" };
    text += &format!("\nSigned with {kind} {}.\n", built.key.fingerprint);
    if !built.provenance.is_empty() {
        text += &format!("SBOM and provenance: {}\n", built.provenance.join(", "));
    }
    text += &plan::left_out(&built.overview);
    text.extend(built.overview.notice.iter().map(|notice| format!("{notice}\n")));
    text
}
