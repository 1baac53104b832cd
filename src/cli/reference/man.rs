//! `rockpkg man`

use std::path::PathBuf;

use crate::cli::output::Output;
use crate::model::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for every command into this folder instead
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cli: clap::Command) -> Result<Output> {
        let mut page = Vec::new();
        match &self.output {
            Some(folder) => fs_err::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(cli, folder))?,
            None => clap_mangen::Man::new(cli).render(&mut page)?,
        }
        Output::verbatim(&page)
    }
}
