//! What a command has begun and not yet reported, where the state alone would not show it.
//!
//! The file is not signed. So it only ever says which signed state to look at.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Result, limits};
use crate::store::{Storage, WritableStorage};

const PATH: &str = ".pending.json";

/// Repositories store these field names.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    /// By channel: the last command that would make a further change if it were run again.
    pub commits: BTreeMap<String, Commit>,
    /// A named snapshot that is being made or deleted.
    pub named_snapshot: Option<String>,
    /// A new key is in the settings, and channels may still lack the keyring package.
    pub announces_key: bool,
    /// The key that `key rotate --finish` is making the signer.
    pub new_signer: Option<String>,
}

/// Repositories store these field names.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// The digest of the command and its arguments.
    pub request: Digest,
    pub snapshot: Digest,
}

impl Journal {
    /// A journal that cannot be parsed counts as empty.
    pub fn load(storage: &dyn Storage) -> Result<Self> {
        let json = storage.read(PATH, &limits::RELEASE_FILE)?;
        Ok(json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default())
    }

    /// The caller holds the repository's lock. An empty journal is deleted.
    pub fn save(&self, storage: &dyn WritableStorage) -> Result<()> {
        if *self == Self::default() {
            storage.remove(&[PATH.into()])
        } else {
            storage.replace(PATH, &serde_json::to_vec(self)?)
        }
    }
}
