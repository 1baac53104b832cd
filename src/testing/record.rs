//! Tests' results, under `test-results/<key>` in the cache and in its bucket.
//!
//! A failure is kept too. It never spares a run, but a machine that cannot run the test then knows not to publish.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Result, limits};
use crate::store::cache::Cache;
use crate::sys::{atomic, read_limited};

/// The cache stores these field names.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestRecord {
    pub test: String,
    pub key: Digest,
    pub passed: bool,
    /// Whether it saw the files at the real prefix.
    pub sandboxed: bool,
    pub seconds: f64,
    /// The end of a failed test's output.
    pub output: String,
}

fn path_of(key: Digest) -> String {
    format!("test-results/{key}")
}

impl TestRecord {
    fn parse(bytes: &[u8], key: Digest) -> Option<Self> {
        serde_json::from_slice::<Self>(bytes).ok().filter(|record| record.key == key)
    }

    /// A damaged record counts as none.
    pub fn local(cache: &Cache, key: Digest) -> Result<Option<Self>> {
        let path = cache.path(path_of(key));
        Cache::mark_used(&path);
        Ok(atomic::if_present(fs_err::read(path))?.and_then(|bytes| Self::parse(&bytes, key)))
    }

    pub fn shared(cache: &Cache, key: Digest) -> Result<Option<Self>> {
        let Some(bucket) = &cache.bucket else { return Ok(None) };
        let Some(body) = bucket.get(&path_of(key))? else { return Ok(None) };
        Ok(Self::parse(&read_limited(body, &limits::INDEX)?, key))
    }

    pub fn save(&self, cache: &Cache) -> Result<()> {
        atomic::write(&cache.path(path_of(self.key)), &serde_json::to_vec(self)?)
    }

    pub fn upload(&self, cache: &Cache) -> Result<()> {
        let json = serde_json::to_vec(self)?;
        cache.bucket.iter().try_for_each(|bucket| bucket.upload(&path_of(self.key), &json[..], json.len() as u64))
    }
}
