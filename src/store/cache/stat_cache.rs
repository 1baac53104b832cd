//! Caches a value computed from a file, until the file's metadata changes.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::folder::Cache;
use super::memo::Memo;
use crate::model::Result;

/// The hash of a file's name, that of its name and metadata, and its value. Hashes keep a tree's cache small.
type Row<T> = (u64, u64, T);

/// The metadata is the inode, size, mtime and ctime. The ctime cannot be set back by `cp -p` or `touch`.
fn hashes(name: &str, file: &Metadata) -> (u64, u64) {
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(i64::to_le_bytes);
    let bytes = [file.ino().to_le_bytes(), file.len().to_le_bytes(), times[0], times[1], times[2], times[3]];
    let of_name = xxh3_64(name.as_bytes());
    (of_name, xxh3_64_with_seed(bytes.as_flattened(), of_name))
}

pub struct StatCache<T> {
    memo: Option<Memo>,
    opened: SystemTime,
    /// Sorted by name.
    known: Vec<Row<T>>,
    added: Mutex<Vec<Row<T>>>,
}

impl<T: Clone + Serialize + DeserializeOwned> StatCache<T> {
    /// A stat cache that is missing or damaged is an empty one.
    pub fn open(cache: &Cache, subject: &str) -> Self {
        let memo = cache.exists().then(|| Memo::of(cache, &subject));
        Self { known: memo.as_ref().and_then(Memo::read).unwrap_or_default(), memo, ..Self::disabled() }
    }

    pub fn disabled() -> Self {
        Self { memo: None, opened: SystemTime::now(), known: Vec::new(), added: Mutex::default() }
    }

    pub fn get(&self, name: &str, file: &Metadata) -> Option<T> {
        let found = self.known.binary_search_by_key(&hashes(name, file), |row| (row.0, row.1)).ok()?;
        Some(self.known[found].2.clone())
    }

    /// `file` is the metadata from before the read.
    pub fn insert(&self, name: &str, file: &Metadata, value: &T) {
        // A write within one tick of the file system's clock would leave the stamp as it is.
        let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2000 } else { 20 });
        let changed = UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        if changed + tick < self.opened {
            let (name, metadata) = hashes(name, file);
            self.added.lock().expect("no holder panics").push((name, metadata, value.clone()));
        }
    }

    pub fn get_or_read(&self, name: &str, file: &Metadata, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.get(name, file).map_or_else(|| read().inspect(|value| self.insert(name, file, value)), Ok)
    }

    pub fn save(self) -> Result<()> {
        let mut rows = self.added.into_inner().expect("no holder panics");
        let Some(memo) = self.memo.filter(|_| !rows.is_empty()) else { return Ok(()) };
        rows.extend(self.known);
        rows.sort_by_key(|row| row.0);
        rows.dedup_by_key(|row| row.0);
        memo.write(&rows)
    }
}
