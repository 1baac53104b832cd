//! The matrix, recipes, lock file and file of upstreams as written, checked.

mod folder;
mod load;
mod matrix;
mod names;
mod recipe;
mod roots;
mod settings;
mod slurm;
mod templates;
mod toml;
mod upstreams;
mod variables;

pub use folder::{is_workspace, make_private_folder, matrix_in, path_from, private_folder, real_path};
pub use load::{Workspace, find};
pub use matrix::{Gpu, IMAGE_SUBREPO, MATRIX_FILE, Matrix, Output, WantedImage, matrix_schema};
pub use recipe::{
    Build, Check, DeclaredRelations, External, Python, PythonPackage, Recipe, RecipePart, Reference, Related,
    ResolvedRecipe, Script, Source, SourceKind, System, SystemFile, WheelNames, recipe_schema,
};
pub use recipe::{Test, TestFile};
pub use roots::{AptPackages, AptSource, Image, LOCK_FILE, Layer, LayerKind, Pin, PinnedPackage, Pins, Root, RootKind};
pub use settings::Settings;
pub use slurm::Slurm;
pub use templates::Template;
pub use upstreams::{Table, UpstreamsFile};
pub use variables::Variables;
