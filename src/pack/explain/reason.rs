//! One relation of a package, and what is behind it.

use serde::Serialize;

use crate::model::Dependency;

/// `--json` prints these field names.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RelationReason {
    /// Such as `depends`.
    pub field: &'static str,
    /// The other package, or what an rpm requires or provides.
    pub name: String,
    /// With its version, as a deb would spell that.
    pub relation: String,
    pub reasons: Vec<Because>,
}

/// `--json` prints these field names.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Because {
    /// The absolute path of the file that `reason` speaks of, if a file is the cause.
    pub file: Option<String>,
    pub reason: String,
}

impl RelationReason {
    pub(super) fn new(field: &'static str, other: &Dependency, reasons: Vec<Because>) -> Self {
        Self { field, name: other.name.clone(), relation: other.to_string(), reasons }
    }
}

pub fn said(reason: impl Into<String>) -> Because {
    Because { file: None, reason: reason.into() }
}
