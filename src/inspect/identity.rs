//! What a package calls itself, and how it relates to others, in terms that deb and rpm share.

use serde::{Deserialize, Serialize};

use crate::model::{Dependency, Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    #[serde(rename = "name")]
    pub name: String,
    /// In full: `[epoch:]version[-release]`.
    #[serde(rename = "version")]
    pub version: String,
    #[serde(rename = "arch")]
    pub arch: String,
    /// Each inner list holds alternatives, of which one must be satisfied.
    #[serde(rename = "depends", default, skip_serializing_if = "Vec::is_empty")]
    pub depends: Vec<Vec<Dependency>>,
    #[serde(rename = "provides", default, skip_serializing_if = "Vec::is_empty")]
    pub provides: Vec<Dependency>,
    /// Names that it conflicts with or replaces, with which it may therefore share paths.
    #[serde(rename = "displaces", default, skip_serializing_if = "Vec::is_empty")]
    pub displaces: Vec<String>,
}

impl Identity {
    pub fn fits_every_arch(&self) -> bool {
        matches!(self.arch.as_str(), "all" | "noarch")
    }

    /// Whether both can be on a machine of one CPU architecture.
    pub fn installs_beside(&self, other: &Self) -> bool {
        self.arch == other.arch || self.fits_every_arch() || other.fits_every_arch()
    }

    /// Whether it says that it conflicts with the other or replaces it.
    pub fn excludes(&self, other: &Self) -> bool {
        self.displaces
            .iter()
            .any(|name| *name == other.name || other.provides.iter().any(|provided| provided.name == *name))
    }

    pub fn version_without_epoch(&self) -> &str {
        self.version.split_once(':').map_or(&self.version, |(_, rest)| rest)
    }

    /// Checks the name, version and architecture, which become paths in the repository.
    pub fn checked(self) -> Result<Self> {
        for (field, word, signs) in
            [("name", &self.name, "+-._"), ("version", &self.version, "+-._~^:"), ("architecture", &self.arch, "-_")]
        {
            let starts_well = word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            if !starts_well || word.len() > 200 || !word.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
            {
                return Err(Error::input(format!(
                    "its {field} `{:.80}` is not valid",
                    word.escape_debug().to_string()
                ))
                .help(format!("build the package again with letters, digits and `{signs}` in its {field}")));
            }
        }
        Ok(self)
    }
}

impl std::fmt::Display for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}
