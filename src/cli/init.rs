//! `rockpkg init`

use std::path::PathBuf;

use super::output::Output;
use crate::model::{Result, wording};
use crate::ops::{self, Setup};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it [default: this folder]
    dir: Option<PathBuf>,
}

impl Args {
    pub fn run(self, setup: &Setup<'_>) -> Result<Output> {
        Output::new(ops::init::init(self.dir.as_ref().unwrap_or(&setup.folder))?, |done| {
            let (folder, files) = (done.workspace.to_string_lossy(), wording::count(done.files.len(), "file"));
            let word = wording::shell_word(&folder);
            format!(
                "Wrote the starter workspace to {folder} ({files}). Next:\n\n    rockpkg -C {word} build --gfx gfx942\n"
            )
        })
    }
}
