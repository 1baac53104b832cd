//! Reads an apt or rpm-md repository as its clients do, whoever made it.

mod apt;
mod packages;
mod release;
mod rpm_md;
mod xml;

pub use release::{RepoMetadata, Section};
