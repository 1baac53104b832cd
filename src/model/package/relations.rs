//! How a deb or rpm stands to other packages, beyond needing them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::dependency::Dependency;
use crate::model::platform::Target;

/// What its recipe declares. Fingerprints hold these field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Relations {
    /// Packages of other repositories that it takes the place of.
    pub replaces: BTreeSet<Dependency>,
    pub conflicts: BTreeSet<Dependency>,
    pub provides: BTreeSet<Dependency>,
    pub recommends: BTreeSet<Dependency>,
    /// Packages that the workspace still makes, and that it takes the place of up to its own version.
    pub replaced_packages: BTreeSet<String>,
    /// Names of ours that it provides at its own version.
    pub provided_packages: BTreeSet<String>,
    /// The words under `replaces` that name no recipe of the workspace. Only the repository knows whether they once did.
    pub replaced_recipes: BTreeSet<String>,
    /// Those that it replaces as names if they never did, each with whether it then provides the name.
    pub replaced_words: BTreeMap<String, bool>,
}

/// What a package takes over from earlier releases, as derived from the repository's history.
/// Fingerprints and repositories store these field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Takeover {
    /// Versions that had one of its paths, and must be upgraded with it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub breaks: BTreeSet<Dependency>,
    /// Packages of a retired series that had one of its paths, and those that need them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub evicts: BTreeSet<Dependency>,
    /// Packages whose older versions may have one of its paths, and can stay. Only debs have any.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub overwrites: BTreeSet<String>,
    /// Packages that are no longer made, and whose successor it is.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub obsoletes: BTreeSet<String>,
    /// Its `replaced_words` that never named a recipe.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub foreign: BTreeSet<String>,
    /// The names of alternatives whose links lay at its paths.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub alternatives: BTreeSet<String>,
    /// Targets' packages that had alternatives and now have no files, each with the stem of those and its target.
    /// They are this one, or transitional debs that it is a successor of.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub emptied: BTreeMap<String, (String, Target)>,
    /// Those of its `config` files that another package had. Only rpms have any.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub config: BTreeSet<String>,
    /// It is an empty deb that only pulls in its successors.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_transitional: bool,
}

impl Relations {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Takeover {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
