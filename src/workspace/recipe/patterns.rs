//! Globs over paths in the prefix.

use globset::{GlobBuilder, GlobSet};

use super::interpolator::Interpolator;
use crate::model::{Error, Result, limits, path};
use crate::workspace::toml::Text;

/// A pattern that matches a folder matches everything in it.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    text: String,
    /// A set of one, since a single glob panics where its regex is too large.
    glob: GlobSet,
}

impl Pattern {
    fn parse(typed: &str) -> Result<Self> {
        limits::PATTERN.check(typed.len() as u64)?;
        let text = typed.trim_start_matches("./").trim_end_matches('/');
        if !path::stays_inside(text) {
            return Err(Error::input(format!("`{typed}` is not a path in the prefix"))
                .help("write it relative to the prefix, like \"lib/*.so\""));
        }
        let glob = GlobBuilder::new(text).literal_separator(true).build().and_then(|glob| GlobSet::new([glob]));
        let glob = glob.map_err(|error| {
            Error::input(error.to_string())
                .help("`*` stands for part of a name, `**` for any folders, and `[[]` for a bracket")
        })?;
        Ok(Self { text: text.into(), glob })
    }

    fn fits_itself(&self, path: &str) -> bool {
        self.text == path || self.glob.is_match(path)
    }

    fn fits(&self, path: &str) -> bool {
        self.fits_itself(path) || path::folders_above(path).any(|folder| self.glob.is_match(folder))
    }
}

impl Patterns {
    pub fn matches(&self, path: &str) -> bool {
        self.first_match(path).is_some()
    }

    /// The text of the first pattern that fits.
    pub fn first_match(&self, path: &str) -> Option<&str> {
        self.0.iter().find(|pattern| pattern.fits(path)).map(|pattern| pattern.text.as_str())
    }

    /// Like `matches`, but a pattern for a folder does not match the folder's content.
    pub fn matches_itself(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| pattern.fits_itself(path))
    }

    /// The patterns that fit none of these paths.
    pub fn unmatched<'a>(&self, paths: impl Iterator<Item = &'a str> + Clone) -> Vec<&str> {
        let unused = self.0.iter().filter(|pattern| !paths.clone().any(|path| pattern.fits(path)));
        unused.map(|pattern| pattern.text.as_str()).collect()
    }
}

impl Interpolator<'_> {
    pub fn patterns(&self, texts: &[Text]) -> Result<Patterns> {
        texts.iter().map(|text| self.checked(text, Pattern::parse)).collect::<Result<_>>().map(Patterns)
    }
}
