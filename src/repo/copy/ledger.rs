//! What a mirror remembers between runs. Losing it costs only a check of each file.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Checksum, Context, Result, limits, path};
use crate::repo::site::replace_if_changed;
use crate::repo::snapshot::{FORMAT, parse_versioned};
use crate::store::Site;

const PATH: &str = ".mirror.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    format: u32,
    /// What was last taken from each source that the copy's own state does not describe.
    pub mirrored: BTreeMap<String, Mirrored>,
    /// For each edition, since when each of its files is no longer listed.
    pub(super) superseded: BTreeMap<String, BTreeMap<String, Timestamp>>,
    /// For each edition, the files that a run set out to add or drop, until one finishes. Were they not
    /// written down first, those of a run that was stopped could stay for ever.
    #[serde(default)]
    pub(super) unsettled: BTreeMap<String, BTreeSet<String>>,
    /// The keys that each rockpkg source has vouched for, armored, so that a mirror follows a rotation.
    pub keys: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Mirrored {
    pub date: Timestamp,
    pub files: BTreeMap<String, Checksum>,
}

impl Ledger {
    pub fn load(site: &dyn Site) -> Result<Self> {
        let parse = |json: Vec<u8>| parse_versioned(&json).context(|| site.name_of(PATH));
        let mut ledger: Self = site.read(PATH, &limits::INDEX)?.map_or(Ok(Self::default()), parse)?;
        // These paths get deleted.
        ledger.superseded.values_mut().for_each(|files| files.retain(|file, _| path::stays_inside(file)));
        ledger.unsettled.values_mut().for_each(|files| files.retain(|file| path::stays_inside(file)));
        Ok(Self { format: FORMAT, ..ledger })
    }

    pub fn save(&self, site: &dyn Site) -> Result<()> {
        replace_if_changed(site, PATH, &serde_json::to_vec(self)?)
    }
}
