//! One package's need for another.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::version_order::VersionOrder;
use crate::model::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Relation {
    #[serde(rename = "<")]
    Below,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = "=")]
    Exactly,
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = ">")]
    Above,
}

impl Relation {
    fn deb_sign(self) -> &'static str {
        ["<<", "<=", "=", ">=", ">>"][self as usize]
    }

    pub fn admits(self, order: Ordering) -> bool {
        match self {
            Self::Below => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Exactly => order.is_eq(),
            Self::AtLeast => order.is_ge(),
            Self::Above => order.is_gt(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Constraint(pub Relation, pub String);

impl FromStr for Constraint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let error = || {
            Error::input(format!("`{text}` is not a version constraint"))
                .help("write it like \">= 1.2\" or \"= 1.2-3\"")
        };
        let version = text.trim().trim_start_matches(['<', '>', '=']);
        let relation = match &text.trim()[..text.trim().len() - version.len()] {
            "<" | "<<" => Relation::Below,
            "<=" => Relation::AtMost,
            "=" | "==" => Relation::Exactly,
            ">=" => Relation::AtLeast,
            ">" | ">>" => Relation::Above,
            _ => return Err(error()),
        };
        let version = version.trim();
        let well_formed = version.starts_with(|c: char| c.is_ascii_alphanumeric())
            && version.chars().all(|c| c.is_ascii_alphanumeric() || ".+~-:_^".contains(c));
        if well_formed { Ok(Self(relation, version.into())) } else { Err(error()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dependency {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "version", default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Constraint>,
}

impl Dependency {
    pub fn on(name: impl Into<String>) -> Self {
        Self { name: name.into(), version: None }
    }

    pub fn versioned(name: impl Into<String>, relation: Relation, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: Some(Constraint(relation, version.into())) }
    }

    /// Whether a control file would read this as one package's name, and nothing more.
    pub fn is_deb_name(text: &str) -> bool {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.version, Some(Constraint(Relation::Exactly, _)))
    }

    pub fn admits(&self, order: VersionOrder, version: &str) -> bool {
        self.version.as_ref().is_none_or(|Constraint(relation, wanted)| {
            // To rpm, a constraint with no release fits every release.
            let any_release = order == VersionOrder::Rpm && !wanted.contains('-');
            let version = version.rsplit_once('-').filter(|_| any_release).map_or(version, |(upstream, _)| upstream);
            relation.admits(order.compare(version, wanted))
        })
    }
}

/// As a deb's control file spells it.
impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(Constraint(relation, version)) => write!(f, "{} ({} {version})", self.name, relation.deb_sign()),
            None => f.write_str(&self.name),
        }
    }
}
