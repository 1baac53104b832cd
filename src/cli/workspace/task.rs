//! `rockpkg task`

use std::path::PathBuf;

use super::{build, test};
use crate::cli::output::Output;
use crate::cli::values;
use crate::cli::values::checked;
use crate::model::Result;
use crate::ops;
use crate::ops::GlobalContext;

#[derive(clap::Args)]
pub struct Args {
    /// Tasks and tests, as `plan` names them; with commas or repeated
    #[arg(required = true, value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
    /// The plan, which `plan --save` put into the cache or into this file
    #[arg(long, value_name = "NAME", value_parser = checked(values::plan_name))]
    plan: String,
    /// A folder to compile in [default: the cache, or a temporary folder if the cache lies in a project]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let report = ops::task::run(context, &self.plan, &self.ids, self.scratch.as_deref())?;
        let failure = report.failure.clone();
        Ok(Output::new(report, |report| build::tally(&report.tasks) + &test::tally(&report.tests))?
            .with_failure(failure))
    }
}
