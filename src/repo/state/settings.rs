//! What a repository stores beside its channels: the signed settings, and those of one copy.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::snapshot::FORMAT;
use crate::model::{Digest, Distro, LOCAL_IMAGE_PREFIX, Result};
use crate::sign::Certificate;
use crate::workspace::{Gpu, Matrix};

pub const SETTINGS_PATH: &str = "state/repository";
pub const SITE_PATH: &str = "state/site.json";

/// The settings of all channels. They are signed, which authenticates the keys that they list.
/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepoSettings {
    pub format: u32,
    /// The name that client configs and the keyring package start with.
    pub name: String,
    /// apt's Origin and Label. apt stops when they change, so they never do.
    pub origin: String,
    /// The fingerprint of the key that signs, and of the one that will after a rotation.
    pub signer: String,
    pub next_signer: Option<String>,
    /// Every key that has signed anything here, armored.
    pub keys: String,
    pub snapshots: BTreeSet<String>,
    /// Names that are never given again, so that an address never comes to mean other content.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub deleted_snapshots: BTreeSet<String>,
    #[serde(rename = "showcase", default)]
    pub page: PageSettings,
    /// The family of each distro whose id does not spell it, such as `noble`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub families: BTreeMap<String, String>,
    /// The start of the names that images are signed for. The first images set it, and `--base-url` changes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_prefix: Option<String>,
}

/// What the install page takes from the matrix of the last build.
/// Repositories store these field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PageSettings {
    pub notice: Option<String>,
    pub gpus: BTreeMap<String, Gpu>,
}

impl PageSettings {
    pub fn of(matrix: &Matrix) -> Self {
        Self { notice: matrix.notice.clone(), gpus: matrix.gpus.clone() }
    }
}

impl RepoSettings {
    pub fn new(naming: &Naming, signer: &Certificate) -> Result<Self> {
        Ok(Self {
            format: FORMAT,
            name: naming.name.clone(),
            origin: naming.origin.clone(),
            signer: signer.fingerprint(),
            next_signer: None,
            keys: signer.armored()?,
            snapshots: BTreeSet::new(),
            deleted_snapshots: BTreeSet::new(),
            page: PageSettings::default(),
            families: BTreeMap::new(),
            image_prefix: None,
        })
    }

    pub fn add_families(&mut self, families: impl IntoIterator<Item = (String, String)>) {
        self.families.extend(families);
        self.families.retain(|id, family| Distro::family_of(id) != family);
    }

    /// Whether a named snapshot has this name, or had it.
    pub fn has_used_name(&self, name: &str) -> bool {
        self.snapshots.contains(name) || self.deleted_snapshots.contains(name)
    }

    pub fn signed_image_prefix(&self) -> &str {
        self.image_prefix.as_deref().unwrap_or(LOCAL_IMAGE_PREFIX)
    }

    /// Changes when the client configs, the page and the signatures of images must be written again.
    pub fn site_digest(&self, base_url: &str) -> Digest {
        match &self.image_prefix {
            None => Digest::of_value(&(base_url, &self.page)),
            Some(prefix) => Digest::of_value(&(base_url, &self.page, prefix)),
        }
    }

    /// Changes when release files must be signed again.
    pub fn keys_digest(&self) -> Digest {
        Digest::of_value(&(&self.signer, &self.keys))
    }
}

/// What differs between copies of one repository. A mirror has no key to sign it with.
/// Repositories store these field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteSettings {
    pub base_url: Option<String>,
}

/// What a new repository is called.
pub struct Naming {
    pub name: String,
    pub origin: String,
}

impl Naming {
    pub fn of(matrix: Option<&Matrix>) -> Self {
        let name = matrix.map_or("rockpkg".into(), |matrix| matrix.name.clone());
        Self { origin: matrix.and_then(|matrix| matrix.vendor.clone()).unwrap_or(name.clone()), name }
    }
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
    pub fn is_for(&self, snapshot: Digest, settings: &RepoSettings, base_url: &str) -> bool {
        (self.snapshot, self.keys, self.site) == (snapshot, settings.keys_digest(), settings.site_digest(base_url))
    }
}
