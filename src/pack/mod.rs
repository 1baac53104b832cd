//! Thin streaming writers over one sorted file list.

pub mod deb;
pub mod rpm;
mod rpm_header;
pub mod tarball;

use crate::model::{Entry, Package, path};

/// The prefix and the folders above it, from the top down and without the leading `/`.
fn prefix_folders(package: &Package) -> Vec<Entry> {
    let prefix = package.prefix.trim_start_matches('/');
    let folders = path::folders_above(prefix).chain([prefix]);
    folders.filter(|folder| !folder.is_empty() && !package.files.is_empty()).map(Entry::folder).collect()
}

/// A recipe's description, or a sentence where it has none: both formats want one.
fn description(package: &Package) -> String {
    match package.about.description.as_str() {
        "" => format!("{}.", package.about.summary.trim_end_matches('.')),
        description => description.into(),
    }
}
