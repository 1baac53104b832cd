//! TODO

mod checked;
mod file;
mod output;

pub use checked::{Gpu, Matrix};
pub use file::MatrixFile;
pub use output::Output;
