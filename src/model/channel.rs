//! The five channels of a repository.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::wording;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Channel {
    #[default]
    #[serde(rename = "stable")]
    Stable,
    #[serde(rename = "staging")]
    Staging,
    #[serde(rename = "rc")]
    Rc,
    #[serde(rename = "nightly")]
    Nightly,
    #[serde(rename = "dev")]
    Dev,
}

impl Channel {
    pub const ALL: [Self; 5] = [Self::Stable, Self::Staging, Self::Rc, Self::Nightly, Self::Dev];

    pub fn name(self) -> &'static str {
        ["stable", "staging", "rc", "nightly", "dev"][self as usize]
    }
}

impl FromStr for Channel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|channel| channel.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Error::input(format!("`{text}` is not a channel")).help(wording::suggest(text, Self::ALL.map(Self::name)))
        })
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
