//! `rockpkg build`

use super::flags::Selection;
use super::output::{Output, table};
use crate::model::{Manager, Result, wording};
use crate::ops::build::Built;
use crate::ops::plan::TaskStatus;
use crate::ops::{self, Setup};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// When a task fails, build and publish all that does not need it
    #[arg(long)]
    keep_going: bool,
}

impl Args {
    pub fn run(self, setup: &Setup<'_>) -> Result<Output> {
        let built = ops::build::build(setup, &self.selection.order()?, self.keep_going)?;
        built.held.iter().for_each(|held| setup.progress.warn(&held.to_string()));
        let failure = built.failure.clone();
        Ok(Output::new(built, text)?.with_failure(failure))
    }
}

fn text(built: &Built) -> String {
    let tasks = |status: TaskStatus| built.tasks.iter().filter(|task| task.status == status).count();
    let outcome = built.snapshot.map_or("nothing changed".into(), |id| format!("published as snapshot {id}"));
    let failed = Some(tasks(TaskStatus::Failed)).filter(|count| *count > 0).map(|count| format!(", {count} failed"));
    let mut text = format!(
        "{}: {outcome}\n{} built, {} cached{}\n\n",
        super::plan::headline(&built.overview),
        wording::count(tasks(TaskStatus::Built), "task"),
        tasks(TaskStatus::Cached),
        failed.unwrap_or_default(),
    );
    let rows = built.packages.chunk_by(|a, b| a.distro == b.distro).map(|files| {
        let new = files.iter().filter(|file| file.new).count();
        let folder = format!("{}/{}/{}", built.repository, built.overview.channel, files[0].distro);
        let size = wording::size(files.iter().map(|file| file.size).sum());
        [files[0].format.name().into(), files.len().to_string(), new.to_string(), size, folder]
    });
    text += &table(["format", "files", "new", "size", "where"], rows);

    for manager in Manager::ALL {
        if let Some(first) = built.install.iter().find(|way| way.manager == manager) {
            let commands = format!("{}\n{}", first.commands.add, first.commands.install).replace('\n', "\n    ");
            text += &format!("\nInstall on {}:\n    {commands}\n", first.distro);
        }
    }
    let kind = if built.key.development { "the development key" } else { "the key" };
    text += &format!("\nSigned with {kind} {}.\n", built.key.fingerprint);
    text.extend(built.overview.notice.iter().map(|notice| format!("{notice}\n")));
    text
}
