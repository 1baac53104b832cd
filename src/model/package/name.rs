//! The packages that a recipe yields, and their names.

use crate::model::error::{Error, Result};
use crate::model::platform::Target;

/// Which of a recipe's packages this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// The main package of a recipe that is the same for every target.
    Whole,
    Host,
    Dev,
    Target(Target),
    /// Pulls in every target's package.
    EveryTarget,
    /// Has no series in its name, and pulls in the newest.
    Newest,
}

impl Part {
    pub fn target(self) -> Option<Target> {
        if let Self::Target(target) = self { Some(target) } else { None }
    }

    /// What follows the recipe's summary in a package that all targets share.
    pub fn summary_note(self) -> &'static str {
        match self {
            Self::Host => " (files that all targets share)",
            Self::Dev => " (development files)",
            Self::EveryTarget => " (every target)",
            Self::Newest => " (newest series)",
            Self::Whole | Self::Target(_) => "",
        }
    }
}

/// How a package of development files ends: Debian says `-dev`, and Fedora `-devel`.
#[derive(Clone, Copy, PartialEq)]
pub enum DevSuffix {
    Dev,
    Devel,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageName {
    pub recipe: String,
    pub part: Part,
}

impl PackageName {
    pub fn new(recipe: &str, part: Part) -> Self {
        Self { recipe: recipe.into(), part }
    }

    /// Checks a word that goes into names that both dpkg and rpm must take, and into URLs.
    pub fn checked_word(text: &str, what: &str) -> Result<String> {
        let word = text.trim().to_lowercase();
        let allowed = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        if word.len() <= 64 && word.starts_with(|c: char| c.is_ascii_alphanumeric()) && word.chars().all(allowed) {
            return Ok(word);
        }
        let valid: String = word.chars().map(|c| if allowed(c) { c } else { '-' }).take(64).collect();
        let example = Some(valid.trim_matches(['-', '.'])).filter(|valid| !valid.is_empty()).unwrap_or("example");
        Err(Error::input(format!("`{}` cannot be a {what}", text.escape_debug()))
            .help(format!("use up to 64 letters, digits, `-` and `.`, such as `{example}`")))
    }
}
