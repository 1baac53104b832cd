//! A channel's state as it is stored: immutable objects named by their digest, and a signed head.
//! `docs/formats.md` describes it. Whatever a release has stored must open in every later one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ShelfKind;
use crate::model::{Channel, Digest, Error, Result};
use crate::store::Promised;

pub const FORMAT: u32 = 1;

/// A folder of the repository that has a state: a channel, or a named snapshot of one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Channel(Channel),
    Named(String),
}

impl Area {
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

    pub fn object(&self, digest: Digest) -> Promised {
        Promised { path: self.object_path(digest), size: None, checksum: digest.into() }
    }

    pub fn marker_path(&self) -> String {
        self.path("state/published")
    }
}

impl std::str::FromStr for Area {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().strip_prefix("snapshots/") {
            Some(name) => Self::checked_name(name.trim_end_matches('/')).map(Self::Named),
            None => text.parse().map(Self::Channel),
        }
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(channel) => channel.fmt(f),
            Self::Named(name) => write!(f, "snapshots/{name}"),
        }
    }
}

/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub format: u32,
    /// Keeps one area's head from passing for another's.
    #[serde(rename = "area")]
    pub area: String,
    pub snapshot: Digest,
}

/// Says that a snapshot's entry points are all in place, since when, and for which keys, address and page.
/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker {
    pub snapshot: Digest,
    pub keys: Digest,
    #[serde(rename = "looks")]
    pub looks: Digest,
    pub time: Timestamp,
}

impl Marker {
    pub fn is_for(&self, snapshot: Digest, settings: &super::Settings, base_url: &str) -> bool {
        (self.snapshot, self.keys, self.looks) == (snapshot, settings.keys_digest(), settings.looks_digest(base_url))
    }
}

/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub format: u32,
    /// Counts a channel's snapshots from 1.
    pub id: u64,
    pub parent: Option<Digest>,
    /// When the parent's entry points were all in place, if they ever were.
    pub parent_published: Option<Timestamp>,
    pub time: Timestamp,
    pub channel: Channel,
    pub action: String,
    #[serde(rename = "shelves")]
    pub shelves: BTreeMap<String, StoredShelf>,
}

/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredShelf {
    pub kind: ShelfKind,
    /// Objects that each hold a run of the records, or of the retired ones.
    pub records: Vec<Digest>,
    pub retired: Vec<Digest>,
    #[serde(rename = "held")]
    pub held: BTreeSet<String>,
    pub indexes: Vec<IndexFile>,
}

/// A compressed index, which lies under a name that holds its digest.
/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexFile {
    /// `Packages`, `primary`, `filelists` or `other`.
    pub role: String,
    pub arch: String,
    pub size: u64,
    pub sha256: Digest,
    pub plain_size: u64,
    pub plain_sha256: Digest,
}

impl Snapshot {
    pub fn objects(&self) -> BTreeSet<Digest> {
        self.shelves.values().flat_map(|shelf| shelf.records.iter().chain(&shelf.retired)).copied().collect()
    }
}

/// Reads the format version alone first, since a newer format may have another shape.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    match serde_json::from_slice::<Versioned>(json).map_err(|error| Error::from(error).into_damage())?.format {
        ..=FORMAT => Ok(serde_json::from_slice(json)?),
        newer => Err(Error::job(format!("it is of format {newer}, and this rockpkg reads up to {FORMAT}"))
            .help("upgrade rockpkg")),
    }
}

/// Cuts a list where its content says, so that a change leaves most runs, and their objects, as they were.
pub fn runs<T>(items: &[T], digest_of: impl Fn(&T) -> Digest) -> impl Iterator<Item = &[T]> {
    items.split_inclusive(move |item| digest_of(item).0[0] == 0)
}
