//! `rockpkg log`

use crate::cli::flags::TaskSelection;
use crate::cli::output;
use crate::cli::output::Output;
use crate::model::Result;
use crate::ops;
use crate::ops::GlobalContext;

#[derive(clap::Args)]
pub struct Args {
    /// The recipe. Of several logs, the failed ones come last
    recipe: String,
    #[command(flatten)]
    selection: TaskSelection,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>, as_json: bool) -> Result<Output> {
        let mut report = ops::recipe::logs(context, &self.selection.request()?, &self.recipe)?;
        if as_json {
            for log in &mut report.logs {
                log.text = String::from_utf8_lossy(&fs_err::read(&log.path)?).into_owned();
            }
            return Output::new(report, |_| String::new());
        }
        for (index, log) in report.logs.iter().enumerate() {
            if report.logs.len() > 1 {
                output::print(&format!("{}==> {} ({}) <==\n", if index > 0 { "\n" } else { "" }, log.id, log.status))?;
            }
            output::print_all(fs_err::File::open(&log.path)?)?;
        }
        Ok(Output::nothing())
    }
}
