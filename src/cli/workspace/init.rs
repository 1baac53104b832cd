//! `rockpkg init`

use std::path::PathBuf;

use clap::ValueEnum;

use crate::cli::output::Output;
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::workspace::Template;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it [default: this folder]
    dir: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "NAME", default_value = "starter", ignore_case = true)]
    template: Template,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        Output::new(ops::init::init(self.dir.as_ref().unwrap_or(&context.folder), self.template)?, |done| {
            let (folder, files) = (done.workspace.to_string_lossy(), wording::count(done.files.len(), "file"));
            let name = self.template.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
            let next = match self.template {
                Template::Starter | Template::Portable => "Next",
                Template::Rocm | Template::Therock => "Provide what its README.md names, then",
                Template::Empty => "Add a recipe to its folder `recipes`, then",
            };
            let word = wording::shell_word(&folder);
            format!(
                "Wrote the {name} workspace to {folder} ({files}). {next}:\n\n    rockpkg -C {word} build --gfx gfx942\n"
            )
        })
    }
}
