//! `rockpkg completions`

use crate::cli::output::Output;
use crate::model::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self, mut cli: clap::Command) -> Result<Output> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "rockpkg", &mut script);
        Output::verbatim(&script)
    }
}
