//! What a mirror remembers between runs. Losing it costs only a check of each file.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Checksum, Context, Digest, Result, limits, path, unless_damaged};
use crate::repo::{FORMAT, MIRROR_STATE, parse_versioned, replace_if_changed};
use crate::store::{FileRef, Storage, WritableStorage};

/// Repositories store these field names.
#[derive(Default, Serialize, Deserialize)]
pub struct MirrorState {
    format: u32,
    /// What was last taken from each source that the copy's own state does not describe.
    pub mirrored: BTreeMap<String, Mirrored>,
    /// The time at which each file left each manifest.
    pub(super) superseded: BTreeMap<String, BTreeMap<String, Timestamp>>,
    /// The files of each manifest that an unfinished run meant to add or drop. They are saved first,
    /// so that an interrupted run leaves no file behind for ever.
    #[serde(default)]
    #[serde(rename = "unsettled")]
    pub(super) pending: BTreeMap<String, BTreeSet<String>>,
    /// The armored keys in each rockpkg source's signed settings, so that a mirror follows a rotation.
    pub keys: BTreeMap<String, String>,
    /// The addresses of other tools' repositories that were copied whole.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub foreign_upstreams: BTreeSet<String>,
    /// What the last run took of each suite or rpm-md folder that is copied whole.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) releases: BTreeMap<String, CopiedRelease>,
    /// The notice that a partial mirror's page last took from each source, so that it goes when the source drops it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) notices: BTreeMap<String, String>,
    /// For each subrepo of a partial mirror, under its key in `mirrored`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) parts: BTreeMap<String, PartState>,
}

/// Repositories store these field names.
#[derive(Default, Serialize, Deserialize)]
pub struct PartState {
    /// The names that any run selected, as against those that came as dependencies.
    pub chosen: Option<BTreeSet<String>>,
    /// Upstream's files that turned out to be other builds of versions that we have published.
    pub rebuilt: BTreeSet<Checksum>,
    /// The lists of packages that an apt upstream last served.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lists: BTreeSet<String>,
}

/// Repositories store these field names.
#[derive(Serialize, Deserialize)]
pub struct Mirrored {
    pub date: Timestamp,
    pub files: BTreeMap<String, Checksum>,
}

/// With this, a run can tell that nothing is new without reading an index. Repositories store these field names.
#[derive(Clone, Serialize, Deserialize)]
pub struct CopiedRelease {
    /// Of the release files and the section.
    pub digest: Digest,
    /// The paths of the indexes that change together with the release files.
    pub plain_indexes: BTreeSet<String>,
    /// The paths of the indexes of which upstream served no sound variant.
    pub unserved: BTreeSet<String>,
    /// The size of all files but the release files, if the indexes gave it.
    pub bytes: Option<u64>,
}

impl MirrorState {
    pub fn load(storage: &dyn Storage) -> Result<Self> {
        let parse = |json: Vec<u8>| parse_versioned(&json).context(|| storage.name_of(MIRROR_STATE));
        let stored = storage.read(MIRROR_STATE, &limits::INDEX)?.map_or(Ok(Self::default()), parse);
        let mut mirror_state: Self = unless_damaged(stored)?.unwrap_or_default();
        // These paths get deleted.
        mirror_state.superseded.values_mut().for_each(|files| files.retain(|file, _| path::stays_inside(file)));
        mirror_state.pending.values_mut().for_each(|files| files.retain(|file| path::stays_inside(file)));
        mirror_state.releases.values_mut().for_each(|had| had.plain_indexes.retain(|file| path::stays_inside(file)));
        Ok(Self { format: FORMAT, ..mirror_state })
    }

    pub fn save(&self, storage: &dyn WritableStorage) -> Result<()> {
        replace_if_changed(storage, MIRROR_STATE, &serde_json::to_vec(self)?).map(drop)
    }

    pub fn upstreams(&self) -> impl Iterator<Item = &String> {
        self.keys.keys().chain(&self.foreign_upstreams)
    }

    /// Whether this is an exact mirror. A partial mirror's keys hold an address and a subrepo, with spaces between.
    pub fn is_of_a_copy(&self) -> bool {
        let is_partial = self.mirrored.keys().any(|key| key.contains(' '));
        !is_partial && (self.upstreams().next().is_some() || !self.mirrored.is_empty())
    }

    /// Whether a run has begun here.
    pub fn is_used(&self) -> bool {
        self.is_of_a_copy() || !self.pending.is_empty() || !self.superseded.is_empty()
    }

    /// What was copied from other tools' repositories. Their sizes are not kept, so the largest allowed stands in.
    pub fn files(&self) -> Vec<FileRef> {
        let files =
            self.mirrored.values().flat_map(|mirrored| &mirrored.files).filter(|(file, _)| path::stays_inside(file));
        let size = Some(limits::ARCHIVE_UNPACKED.max);
        files.map(|(path, checksum)| FileRef { path: path.clone(), size, checksum: checksum.clone() }).collect()
    }
}
