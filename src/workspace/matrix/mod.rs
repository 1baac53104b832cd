//! `arch-matrix.toml`: `schema` has it as written, and `load` checks it.

mod images;
mod load;
mod output;
mod schema;

pub use images::{IMAGE_SUBREPO, WantedImage};
pub use load::{Gpu, Matrix};
pub use output::Output;
pub use schema::{MATRIX_FILE, matrix_schema};
