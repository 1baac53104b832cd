//! TODO

mod audit;
mod build;
mod checked;
mod external;
mod file;
mod interpolator;
mod patterns;
pub mod portable;
mod source;

pub use audit::Check;
pub use build::{Build, System};
pub use checked::{Recipe, Reference, Resolved, Wanted};
pub use external::{External, deb_name, rpm_name};
pub use file::RecipeFile;
pub use source::{Source, SourceKind};
