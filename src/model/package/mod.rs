//! TODO

mod dependency;
mod package_url;
mod spec;
mod version;
pub mod version_order;

pub use dependency::{Constraint, Dependency, Relation};
pub use package_url::purl;
pub use spec::{About, Package, PackageName, Part, Scripts, WheelFacts};
pub use version::{ProductVersion, ReleaseStage, Version};
