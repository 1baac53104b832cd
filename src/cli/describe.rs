//! `rockpkg completions`, `man` and `schema`: what shells and editors want to know of rockpkg.

use std::path::PathBuf;

use clap::{CommandFactory, ValueEnum};
use serde_json::json;

use super::Cli;
use super::output::Output;
use crate::model::Result;
use crate::workspace;

fn document(bytes: &[u8]) -> Result<Output> {
    let text = String::from_utf8_lossy(bytes).into_owned();
    Output::new(json!({ "text": text }), |_| text.clone())
}

#[derive(clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Output> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "rockpkg", &mut script);
        document(&script)
    }
}

#[derive(clap::Args)]
pub struct Man {
    /// Write a page for every command into this folder instead
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<Output> {
        let mut page = Vec::new();
        match &self.output {
            Some(folder) => {
                fs_err::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder))?
            }
            None => clap_mangen::Man::new(Cli::command()).render(&mut page)?,
        }
        document(&page)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum File {
    Matrix,
    Recipe,
}

#[derive(clap::Args)]
pub struct Schema {
    /// Which kind of file
    #[arg(default_value = "matrix")]
    file: File,
}

impl Schema {
    pub fn run(self) -> Result<Output> {
        let schema = match self.file {
            File::Matrix => workspace::matrix_schema(),
            File::Recipe => workspace::recipe_schema(),
        };
        Output::new(schema, |schema| format!("{schema:#}\n"))
    }
}
