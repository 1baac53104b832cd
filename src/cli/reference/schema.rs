//! `rockpkg schema`

use crate::cli::output::Output;
use crate::cli::repository::mirror;
use crate::model::Result;
use crate::workspace;

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Matrix,
    Recipe,
    Mirrors,
}

#[derive(clap::Args)]
pub struct Args {
    /// Which kind of file
    #[arg(default_value = "matrix")]
    file: File,
}

impl Args {
    pub fn run(self) -> Result<Output> {
        let schema = match self.file {
            File::Matrix => workspace::matrix_schema(),
            File::Recipe => workspace::recipe_schema(),
            File::Mirrors => mirror::schema(),
        };
        Output::new(schema, |schema| format!("{schema:#}\n"))
    }
}
