//! What a package says of itself, and the scripts that it runs.

/// A package's descriptive fields.
#[derive(Clone, Debug, Default)]
pub struct About {
    pub summary: String,
    pub description: String,
    /// The recipe's own `version`.
    pub recipe_version: Option<String>,
    pub license: String,
    pub homepage: Option<String>,
    pub maintainer: String,
    pub vendor: Option<String>,
}

/// `sh` code that runs at the same moments in both formats. It finds the installed prefix in `$prefix`.
#[derive(Clone, Debug, Default)]
pub struct Scripts {
    /// After an install or upgrade. It may run twice.
    pub after_install: Option<String>,
    /// Before a removal that is not part of an upgrade.
    pub before_removal: Option<String>,
    /// After a removal or upgrade.
    pub after_removal: Option<String>,
}
