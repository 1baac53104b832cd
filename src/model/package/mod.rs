//! Package names, formats, versions and dependencies.

mod debug;
mod dependency;
mod format;
mod metadata;
mod name;
mod name_pattern;
mod package_url;
mod recipe_scripts;
mod relations;
mod version;
mod version_order;

pub use debug::{BUILD_ID_FOLDER, DEBUG_SOURCE_FOLDER, DebugContents, Executable};
pub use dependency::{Constraint, Dependency, Relation};
pub use format::Format;
pub use metadata::{About, Scripts};
pub use name::{DevSuffix, PackageName, Part};
pub use name_pattern::NamePattern;
pub use package_url::purl;
pub use recipe_scripts::{RecipeScripts, ScriptEvent};
pub use relations::{Relations, Takeover};
pub use version::{ProductVersion, ReleaseStage, Version};
pub use version_order::VersionOrder;
