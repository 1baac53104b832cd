//! A channel's state as it is stored: immutable objects named by their digest, and a signed head.
//! `docs/formats.md` describes it. Whatever a release has stored must open in every later one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::history::expired::Expired;
use super::kind::SubrepoKind;
use crate::model::{Channel, Digest, Error, Result};

/// The format of all that is stored, but for a snapshot that needs one of those below, and its head.
pub const FORMAT: u32 = 1;
/// Releases that know no images would take their blobs for garbage, and must refuse such a snapshot.
const FORMAT_WITH_IMAGES: u32 = 2;
/// Releases that know no modules, advisories, groups or multilib rpms would drop them at their next publish.
const FORMAT_WITH_ADDITIONAL: u32 = 3;
/// Earlier releases would forget which packages a release has kept, and take expired history for damage.
const FORMAT_WITH_KEPT_OR_EXPIRED: u32 = 4;
const NEWEST_FORMAT: u32 = FORMAT_WITH_KEPT_OR_EXPIRED;

/// Repositories store these field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub format: u32,
    /// Keeps one publication's head from passing for another's.
    #[serde(rename = "area")]
    pub publication: String,
    pub snapshot: Digest,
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
    #[serde(rename = "shelves", deserialize_with = "subrepos")]
    pub subrepos: BTreeMap<String, StoredSubrepo>,
    /// The earlier snapshots whose lists of packages a prune has dropped.
    #[serde(default, skip_serializing_if = "Expired::is_empty")]
    pub expired: Expired,
}

/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredSubrepo {
    pub kind: SubrepoKind,
    /// Objects that each hold a run of the records, or of the retired ones.
    pub records: Vec<Digest>,
    pub retired: Vec<Digest>,
    /// Objects that each hold a run of the path log.
    #[serde(rename = "paths", default, skip_serializing_if = "Vec::is_empty")]
    pub path_log: Vec<Digest>,
    /// Objects that each hold a run of the modules, advisories and groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub additional: Vec<Digest>,
    /// Whether an architecture's index also lists another's rpms.
    #[serde(rename = "multilib", default, skip_serializing_if = "std::ops::Not::not")]
    pub has_multilib: bool,
    /// Whether a release has packages of an earlier one.
    #[serde(rename = "kept", default, skip_serializing_if = "std::ops::Not::not")]
    pub has_kept: bool,
    #[serde(rename = "held")]
    pub unindexed: BTreeSet<String>,
    pub indexes: Vec<IndexFile>,
}

/// A compressed index, which lies under a name that holds its digest.
/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexFile {
    /// `Packages`, or its type in `repomd.xml`.
    pub role: String,
    pub arch: String,
    pub size: u64,
    pub sha256: Digest,
    pub plain_size: u64,
    pub plain_sha256: Digest,
}

fn subrepos<'de, D: serde::Deserializer<'de>>(input: D) -> Result<BTreeMap<String, StoredSubrepo>, D::Error> {
    let mut subrepos = BTreeMap::<String, StoredSubrepo>::deserialize(input)?;
    subrepos.iter_mut().for_each(|(name, stored)| stored.kind = stored.kind.in_folder(name));
    Ok(subrepos)
}

impl Snapshot {
    /// The oldest format that can hold these.
    pub fn format_for(subrepos: &BTreeMap<String, StoredSubrepo>, expired: &Expired) -> u32 {
        if !expired.is_empty() || subrepos.values().any(|stored| stored.has_kept) {
            return FORMAT_WITH_KEPT_OR_EXPIRED;
        }
        let format = |stored: &StoredSubrepo| match stored.kind.has_images() {
            true => FORMAT_WITH_IMAGES,
            false if stored.additional.is_empty() && !stored.has_multilib => FORMAT,
            false => FORMAT_WITH_ADDITIONAL,
        };
        subrepos.values().map(format).max().unwrap_or(FORMAT)
    }

    pub fn has_images(&self) -> bool {
        self.subrepos.values().any(|stored| stored.kind.has_images())
    }

    pub fn kinds(&self) -> impl Iterator<Item = (&String, SubrepoKind)> {
        self.subrepos.iter().map(|(name, stored)| (name, stored.kind))
    }

    pub fn objects(&self) -> BTreeSet<Digest> {
        self.subrepos
            .values()
            .flat_map(|subrepo| [&subrepo.records, &subrepo.retired, &subrepo.path_log, &subrepo.additional])
            .flatten()
            .copied()
            .collect()
    }
}

/// Reads the format version alone first, since a newer format may have another shape.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct FormatField {
        format: u32,
    }
    match serde_json::from_slice::<FormatField>(json).map_err(|error| Error::from(error).into_damage())?.format {
        ..=NEWEST_FORMAT => Ok(serde_json::from_slice(json)?),
        newer => Err(Error::job(format!("it is of format {newer}, and this rockpkg reads up to {NEWEST_FORMAT}"))
            .help("upgrade rockpkg")),
    }
}

/// Splits a list at content-defined boundaries, so that a change leaves most runs and their objects as they were.
pub fn runs<T>(items: &[T], digest_of: impl Fn(&T) -> Digest) -> impl Iterator<Item = &[T]> {
    items.split_inclusive(move |item| digest_of(item).0[0] == 0)
}
