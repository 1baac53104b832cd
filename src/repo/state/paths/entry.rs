//! One package's entry in a path log. Repositories store the names in this file.

use std::collections::BTreeSet;

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use crate::model::{Part, Target};

/// It holds only what differs from the log's previous entry of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathEntry {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Box<PackageFacts>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<OwnedPath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<OwnedPath>,
}

/// The absolute path of a file or a link, or of an empty folder with a `/` at its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OwnedPath {
    pub path: ArcStr,
    /// It is a link that the package's scripts make.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_alternative: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PackageFacts {
    pub product: String,
    pub prefix: String,
    pub recipe: String,
    pub role: Role,
    pub target: Option<Target>,
    pub exact_depends: BTreeSet<String>,
    pub obsoletes: BTreeSet<String>,
    /// It is a deb whose file was gone before there was a path log.
    pub has_unknown_paths: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Whole,
    Host,
    Dev,
    Target,
    EveryTarget,
    Newest,
    Transitional,
    /// It goes with one of the recipe's parts, as a debug package does.
    #[default]
    #[serde(other)]
    Other,
}

impl Role {
    const OF_PARTS: [(Self, Part); 5] = [
        (Self::Whole, Part::Whole),
        (Self::Host, Part::Host),
        (Self::Dev, Part::Dev),
        (Self::EveryTarget, Part::EveryTarget),
        (Self::Newest, Part::Newest),
    ];

    pub fn of(part: Part) -> Self {
        Self::OF_PARTS.iter().find(|(_, known)| *known == part).map_or(Self::Target, |(role, _)| *role)
    }
}

impl PackageFacts {
    /// The part that it is, or that it goes with.
    pub fn part(&self) -> Part {
        let shared = Role::OF_PARTS.iter().find(|(role, _)| *role == self.role).map(|(_, part)| *part);
        shared.or(self.target.map(Part::Target)).unwrap_or(Part::Whole)
    }
}
