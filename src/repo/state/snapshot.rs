//! A channel's state as it is stored: immutable objects named by their digest, and a signed head.
//! `docs/formats.md` describes it. Whatever a release has stored must open in every later one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::subrepo::SubrepoKind;
use crate::model::{Channel, Digest, Error, Result};
use crate::store::FileRef;

pub const FORMAT: u32 = 1;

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

/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub format: u32,
    /// Keeps one publication's head from passing for another's.
    #[serde(rename = "area")]
    pub publication: String,
    pub snapshot: Digest,
}

/// Says that a snapshot's release files are all in place, since when, and for which keys, address and page.
/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker {
    pub snapshot: Digest,
    pub keys: Digest,
    #[serde(rename = "looks")]
    pub site: Digest,
    pub time: Timestamp,
}

impl Marker {
    pub fn is_for(&self, snapshot: Digest, settings: &Settings, base_url: &str) -> bool {
        (self.snapshot, self.keys, self.site) == (snapshot, settings.keys_digest(), settings.site_digest(base_url))
    }
}

/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub format: u32,
    /// Counts a channel's snapshots from 1.
    pub id: u64,
    pub parent: Option<Digest>,
    /// When the parent's release files were all in place, if they ever were.
    pub parent_published: Option<Timestamp>,
    pub time: Timestamp,
    pub channel: Channel,
    pub action: String,
    #[serde(rename = "shelves")]
    pub subrepos: BTreeMap<String, StoredSubrepo>,
}

/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredSubrepo {
    pub kind: SubrepoKind,
    /// Objects that each hold a run of the records, or of the retired ones.
    pub records: Vec<Digest>,
    pub retired: Vec<Digest>,
    #[serde(rename = "held")]
    pub unindexed: BTreeSet<String>,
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
        self.subrepos.values().flat_map(|subrepo| subrepo.records.iter().chain(&subrepo.retired)).copied().collect()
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
