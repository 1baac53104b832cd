//! What a check of an image is given, and what it returns.

use std::collections::BTreeMap;

use super::file_system::{File, FileSystem};
use crate::split::audit::input::Finding;
use crate::workspace::Check;

pub struct ImageInput<'a> {
    pub files: &'a FileSystem<'a>,
    pub environment: &'a BTreeMap<String, String>,
    /// The deb that holds a library on the image's distro.
    pub deb_of: &'a dyn Fn(&str) -> Option<String>,
}

impl ImageInput<'_> {
    pub fn variable(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    /// How to get something into the base.
    pub fn add_to_base(&self, what: &str) -> String {
        match self.files.base.is_scratch() {
            true => format!("`scratch` is empty, so give the image a `base` that has {what}"),
            false => format!("give the image a `base` that has {what}"),
        }
    }
}

pub struct Problem {
    pub check: Check,
    /// What is lacking. It is reported for one file alone.
    pub lacking: String,
    /// The image's own file that does not work.
    pub file: File,
    pub finding: Finding,
}
