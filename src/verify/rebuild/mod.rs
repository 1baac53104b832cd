//! `verify --rebuild`: which packages are built again and with what, and how they are compared.

mod batch;
pub mod choice;
mod compare;
mod consent;
mod images;
pub mod index;
mod report;
mod request;

pub use batch::compare_all;
pub use compare::Verdict;
pub use consent::{Consent, RebuildFlags, Recorded};
pub use report::Rebuilt;
pub use request::{changed_inputs, recipe_names, request_of, wanted_tasks};
