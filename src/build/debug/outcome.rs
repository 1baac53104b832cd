//! What became of each program and library of a build.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A build's record lists its debug files and sources below this folder, so that the cache stores, shares and prunes
/// them like its other files.
pub const STORED_FOLDER: &str = ".rockpkg-debug";

/// By the path below the prefix.
pub type DebugOutcomes = BTreeMap<String, DebugOutcome>;

/// The cache stores these names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DebugOutcome {
    Split {
        build_id: String,
        /// Its debug file, among the staged tree's.
        file: String,
        /// Its source files there, and the folders that a debugger passes through to open them.
        sources: BTreeSet<String>,
    },
    NoDebugInfo,
    NoBuildId,
    /// objcopy changed more than the debug information, so the file was kept as it was.
    WouldChange,
    /// A code object that has debug information of its own.
    GpuDebugInfo,
}

impl DebugOutcome {
    /// A build id goes into paths and scripts.
    pub fn is_valid(&self) -> bool {
        let is_hex = |id: &str| (4..=64).contains(&id.len()) && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        !matches!(self, Self::Split { build_id, .. } if !is_hex(build_id))
    }
}
