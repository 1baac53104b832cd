//! Debug packages: their names, and where their files lie.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::format::Format;

pub const BUILD_ID_FOLDER: &str = "/usr/lib/debug/.build-id";
pub const DEBUG_SOURCE_FOLDER: &str = "/usr/src/debug";

/// What a debug package holds. With this, a server finds a build id's files without opening any package.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DebugContents {
    /// The package that it is named after.
    #[serde(rename = "of")]
    pub of: String,
    /// By build id, in hex.
    #[serde(rename = "executables")]
    pub executables: BTreeMap<String, Executable>,
    /// The absolute folder in which the debug files name their sources.
    #[serde(rename = "named_sources")]
    pub named_sources: String,
    /// The absolute folder in which the package has them.
    #[serde(rename = "packed_sources")]
    pub packed_sources: String,
}

/// A program or library whose debug information was split off.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Executable {
    #[serde(rename = "package")]
    pub package: String,
    /// The absolute paths of its copies and hard links in that package.
    #[serde(rename = "paths")]
    pub paths: BTreeSet<String>,
}

impl DebugContents {
    /// What the name of a debug package ends in.
    pub fn ending(format: Format) -> &'static str {
        if format == Format::Rpm { "-debuginfo" } else { "-dbgsym" }
    }

    /// Two packages may hold one build id, and dpkg lets only one own a path. So the file has its package in its name,
    /// and a script makes the link `<id>.debug` that debuggers look for.
    pub fn debug_file(&self, build_id: &str) -> String {
        let (folder, rest) = build_id.split_at_checked(2).unwrap_or_default();
        format!("{BUILD_ID_FOLDER}/{folder}/{rest}.{}.debug", self.of)
    }
}
