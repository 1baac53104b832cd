//! `rockpkg doctor`

use crate::cli::flags::Selection;
use crate::cli::output::{Output, table};
use crate::model::{Error, Result, wording};
use crate::ops;
use crate::ops::GlobalContext;

#[derive(clap::Args)]
pub struct Args {
    /// Only these recipes, and those that their `needs` and `depends` name [default: all]
    #[arg(value_name = "RECIPE")]
    only: Vec<String>,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let diagnosis = ops::doctor::doctor(context, &self.selection.request()?.only(self.only))?;
        let lacking: Vec<&String> =
            diagnosis.checks.iter().filter(|check| !check.ok).map(|check| &check.subject).collect();
        let failure = (!lacking.is_empty())
            .then(|| Error::job(format!("not ready to build: see {}", wording::some_of(lacking, 8))));
        let output = Output::new(diagnosis, |diagnosis| {
            let rows = diagnosis.checks.iter().map(|check| {
                let remedy =
                    check.remedy.as_ref().map(|remedy| format!("; {}", remedy.replace('\n', "; "))).unwrap_or_default();
                [if check.ok { "ok" } else { "NO" }.into(), check.subject.clone(), format!("{}{remedy}", check.detail)]
            });
            table(["", "check", "found"], rows)
        });
        Ok(output?.with_failure(failure))
    }
}
