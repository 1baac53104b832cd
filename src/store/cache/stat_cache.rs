//! Caches a value computed from a file, until the file's metadata changes.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::Cache;
use super::memo::Memo;
use crate::model::Result;

/// Inode, size, mtime and ctime. Unlike the mtime, the ctime cannot be set back by `cp -p` or `touch`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stamp(u64, u64, (i64, i64), (i64, i64));

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(file.ino(), file.len(), (file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()))
    }
}

pub struct StatCache<T> {
    memo: Option<Memo>,
    opened: SystemTime,
    known: BTreeMap<String, (Stamp, T)>,
    added: Mutex<Vec<(String, (Stamp, T))>>,
}

impl<T: Clone + Serialize + DeserializeOwned> StatCache<T> {
    /// A stat cache that is missing or damaged is an empty one.
    pub fn open(cache: &Cache, subject: &str) -> Self {
        let memo = cache.exists().then(|| Memo::of(cache, &subject));
        Self { known: memo.as_ref().and_then(Memo::read).unwrap_or_default(), memo, ..Self::disabled() }
    }

    pub fn disabled() -> Self {
        Self { memo: None, opened: SystemTime::now(), known: BTreeMap::new(), added: Mutex::default() }
    }

    pub fn get(&self, name: &str, file: &Metadata) -> Option<T> {
        self.known.get(name).filter(|(stamp, _)| *stamp == Stamp::of(file)).map(|(_, value)| value.clone())
    }

    /// `file` is the metadata from before the read.
    pub fn insert(&self, name: &str, file: &Metadata, value: &T) {
        // A write within one tick of the file system's clock would leave the stamp as it is.
        let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2000 } else { 20 });
        let changed = UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        if changed + tick < self.opened {
            self.added.lock().expect("no holder panics").push((name.into(), (Stamp::of(file), value.clone())));
        }
    }

    pub fn get_or_read(&self, name: &str, file: &Metadata, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.get(name, file).map_or_else(|| read().inspect(|value| self.insert(name, file, value)), Ok)
    }

    pub fn save(mut self) -> Result<()> {
        let added = self.added.into_inner().expect("no holder panics");
        let Some(memo) = self.memo.filter(|_| !added.is_empty()) else { return Ok(()) };
        self.known.extend(added);
        memo.write(&self.known)
    }
}
