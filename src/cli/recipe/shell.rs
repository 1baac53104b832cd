//! `rockpkg shell`

use std::ffi::OsString;

use crate::cli::flags::TaskSelection;
use crate::cli::output::Output;
use crate::model::Result;
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::recipe::ShellOptions;

#[derive(clap::Args)]
pub struct Args {
    /// The recipe. Of several builds, the one that failed is opened, else the first
    recipe: String,
    #[command(flatten)]
    selection: TaskSelection,
    /// Discard the folder that is there, and start from the patched source
    #[arg(long)]
    fresh: bool,
    /// Open the folder of one of its tests, with the finished files: the one that failed, else the first
    #[arg(long, value_name = "NAME", require_equals = true)]
    test: Option<Option<String>>,
    /// A program and its arguments, to run instead of a shell
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>, as_json: bool) -> Result<Output> {
        let options = ShellOptions { fresh: self.fresh, test: self.test, command: self.command, keeps_stdout: as_json };
        let report = ops::recipe::shell(context, &self.selection.request()?, &self.recipe, &options)?;
        let failure = report.failure.clone();
        Ok(Output::new(report, |_| String::new())?.with_failure(failure))
    }
}
