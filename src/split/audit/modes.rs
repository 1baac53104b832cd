//! Unusual modes are kept and reported. World-writable modes are refused.

use super::input::{AuditInput, Finding};
use crate::model::Entry;

pub fn check(input: &AuditInput<'_>) -> Vec<Finding> {
    let finding = |entry: &Entry| {
        let said = |what: &str| format!("`{}` has mode {:o}: {what}", entry.path, entry.mode);
        let is_sticky_folder = entry.is_folder() && entry.mode & 0o1000 != 0;
        if entry.mode & 0o002 != 0 && !is_sticky_folder {
            Some(Finding::error(
                said("anyone may change it"),
                "run `chmod o-w` on it, or give its mode in `modes` under [package]",
            ))
        } else if entry.mode & 0o6000 != 0 && !entry.is_folder() {
            Some(Finding::warning(said("it runs with root's user or group")))
        } else {
            (entry.mode & 0o7000 != 0).then(|| Finding::warning(said("its special bits are kept")))
        }
    };
    input.tree.files.iter().filter(|entry| entry.link_target().is_none()).filter_map(finding).collect()
}
