//! Pure: a workspace and a selection become build tasks, packages and their declared dependencies.

mod build_plan;
mod column;
mod graph;
mod images;
mod packages;
mod planned_test;
mod recipes;
mod relations;
mod report;
mod request;
mod selector;
mod tasks;

pub use build_plan::Plan;
pub use column::Column;
pub use images::PlannedImage;
pub use packages::PlannedPackage;
pub use planned_test::{PlannedTest, by_cell};
pub use recipes::recipe_named;
pub use relations::{PlannedRelations, RelatedPackages};
pub use report::{ImageReport, Overview, PackageReport};
pub use request::{BuildRequest, Release, Request};
pub use selector::{TargetWord, Targets, Words, support_hint};
pub use tasks::Task;
