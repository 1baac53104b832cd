//! A recipe: `schema` has it as written, and `load` checks it and resolves it for each target.

mod audit;
mod build;
mod external;
mod install;
mod interpolator;
mod load;
mod patterns;
mod portable;
mod reference;
mod relations;
mod schema;
mod source;
mod test;

pub use audit::Check;
pub use build::{Build, Python, PythonPackage, System};
pub use external::External;
pub use install::{Script, SystemFile};
pub use load::{Recipe, ResolvedRecipe};
pub use portable::WheelNames;
pub use reference::{RecipePart, Reference};
pub use relations::{DeclaredRelations, Related};
pub use schema::recipe_schema;
pub use source::{Source, SourceKind};
pub use test::{Test, TestFile};
