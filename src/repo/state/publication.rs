//! A channel or a named snapshot, and where its state lies.

use std::fmt;

use crate::model::{Channel, Digest, Error, Result};
use crate::store::FileRef;

/// A folder of the repository that has a state: a channel, or a named snapshot of one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Publication {
    Channel(Channel),
    Named(String),
}

impl Publication {
    /// A name that is one folder's, and safe in a URL and in a shell.
    pub fn checked_name(name: &str) -> Result<String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        match name.len() <= 100 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(allowed) {
            true => Ok(name.into()),
            false => Err(Error::input(format!("`{}` cannot name a folder of the repository", name.escape_debug()))
                .help("use letters, digits, `.`, `_` and `-`")),
        }
    }

    pub fn path(&self, relative: &str) -> String {
        format!("{self}/{relative}")
    }

    pub fn head_path(&self) -> String {
        self.path("state/head")
    }

    pub fn object_path(&self, digest: Digest) -> String {
        self.path(&format!("state/objects/{digest}"))
    }

    pub fn object(&self, digest: Digest) -> FileRef {
        FileRef { path: self.object_path(digest), size: None, checksum: digest.into() }
    }

    pub fn marker_path(&self) -> String {
        self.path("state/published")
    }
}

impl std::str::FromStr for Publication {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().strip_prefix("snapshots/") {
            Some(name) => Self::checked_name(name.trim_end_matches('/')).map(Self::Named),
            None => text.parse().map(Self::Channel),
        }
    }
}

impl fmt::Display for Publication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(channel) => channel.fmt(f),
            Self::Named(name) => write!(f, "snapshots/{name}"),
        }
    }
}
