//! When each upstream of a mirror was last copied, for monitoring.
//!
//! A stamp is a file named after the upstream. It holds the date of upstream's index, and its modification time is
//! that of the last successful run, so a run with nothing new changes no file's content.

use std::path::Path;

use jiff::Timestamp;

use super::state::Publication;
use crate::model::{Result, limits};
use crate::store::{Folder, Storage, WritableStorage};
use crate::sys::atomic;

pub const MIRROR_STATE: &str = ".mirror.json";
pub const STAMPS: &str = ".updated";
/// The content of a stamp whose upstream has only failed so far.
const NEVER: &str = "never";

pub struct Stamp {
    pub upstream: String,
    pub last_success: Option<Timestamp>,
    pub index_date: Option<Timestamp>,
}

impl Stamp {
    pub fn path(upstream: &str) -> String {
        format!("{STAMPS}/{upstream}")
    }

    /// The caller holds the storage's lock.
    pub fn write(storage: &dyn WritableStorage, upstream: &str, index_date: Option<Timestamp>) -> Result<()> {
        // An index with no date is read as one of 1970.
        let index_date = index_date.filter(|date| *date > Timestamp::UNIX_EPOCH);
        let text = index_date.map(|date| format!("{date:.0}\n")).unwrap_or_default();
        storage.replace(&Self::path(upstream), text.as_bytes())
    }

    /// The caller holds the storage's lock.
    pub fn write_if_absent(storage: &dyn WritableStorage, upstream: &str) -> Result<()> {
        match storage.open(&Self::path(upstream))? {
            Some(_) => Ok(()),
            None => storage.replace(&Self::path(upstream), NEVER.as_bytes()),
        }
    }

    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let mut stamps = Vec::new();
        for entry in atomic::if_present(fs_err::read_dir(folder.join(STAMPS)))?.into_iter().flatten() {
            let entry = entry?;
            let Ok(upstream) = Publication::checked_name(&entry.file_name().to_string_lossy()) else { continue };
            let Some(text) = Folder::new(folder).read(&Self::path(&upstream), &limits::RELEASE_FILE)? else { continue };
            let (text, modified) = (String::from_utf8_lossy(&text), entry.metadata()?.modified()?);
            let last_success = Timestamp::try_from(modified).ok().filter(|_| text != NEVER);
            stamps.push(Self { upstream, last_success, index_date: text.trim().parse().ok() });
        }
        stamps.sort_by(|a, b| a.upstream.cmp(&b.upstream));
        Ok(stamps)
    }
}
