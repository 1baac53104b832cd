//! `rockpkg lock`

use crate::build::PinChange;
use crate::cli::output::{Output, table};
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;

#[derive(clap::Args)]
pub struct Args {
    /// Take today's versions for these roots, or for all
    #[arg(long, value_name = "ROOT", num_args = 0.., value_delimiter = ',')]
    update: Option<Vec<String>>,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        Output::new(ops::lock::lock(context, self.update.as_deref())?, |locked| {
            let row = |change: &PinChange| {
                let [from, to] = [&change.from, &change.to].map(|version| version.clone().unwrap_or("-".into()));
                [change.root.clone(), change.name.clone(), from, to]
            };
            let (file, roots) = (locked.file.display(), wording::count(locked.roots.0.len(), "root"));
            match locked.changes.is_empty() {
                true => format!("{file} pins {roots}; no version changed.\n"),
                false => {
                    let changes = table(["root", "package or image", "was", "is"], locked.changes.iter().map(row));
                    format!("{changes}\n{file} pins {roots}.\n")
                }
            }
        })
    }
}
