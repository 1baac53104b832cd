//! Reads an apt or rpm-md repository as its clients do, whoever made it.

mod additional;
mod apt;
mod downloads;
mod fields;
mod indexes;
mod packages;
mod release;
mod rpm_md;
mod solvable;
mod suite;
mod xml;

pub use downloads::{Fetched, IndexFile};
pub use release::{ListedIndex, RepoMetadata, Section};
pub use solvable::{Capability, Expression, MultiArch, Operator, Solvable};
