//! What the metrics say of each repository. Its signed state is read again only when one of its files has changed.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;

use crate::model::{Channel, Result};
use crate::repo::{Publication, Repository, SETTINGS_PATH, Stamp};
use crate::site::public_files::PublicFiles;
use crate::store::Folder;

/// The inode and change time of the settings and of each channel's head.
type Versions = Vec<Option<(u64, i64, i64)>>;

#[derive(Default)]
pub struct Status {
    /// Empty unless the state was read whole.
    versions: Versions,
    pub is_readable: bool,
    /// The signing key's fingerprint, and when it expires. A copy of another tool's repository has none.
    pub key: Option<(String, Option<Timestamp>)>,
    /// When each channel last changed.
    pub channels: Vec<(Channel, Timestamp)>,
    pub stamps: Vec<Stamp>,
}

/// By the repository's path in the served folder.
pub type Statuses = BTreeMap<String, Status>;

pub fn refresh(statuses: &mut Statuses, files: &PublicFiles) -> Result<()> {
    let (names, mut known) = (files.repositories()?, std::mem::take(statuses));
    for name in names {
        let (folder, mut status) = (files.root.join(&name), known.remove(&name).unwrap_or_default());
        let (state, stamps) = (status.refresh_state(&folder), Stamp::read_all(&folder));
        status.is_readable = state.is_ok() && stamps.is_ok();
        status.stamps = stamps.unwrap_or_default();
        statuses.insert(name, status);
    }
    Ok(())
}

impl Status {
    fn refresh_state(&mut self, folder: &Path) -> Result<()> {
        let channels = Channel::ALL.map(Publication::Channel);
        let paths = channels.iter().map(Publication::head_path).chain([SETTINGS_PATH.into()]);
        let version = |found: std::fs::Metadata| (found.ino(), found.ctime(), found.ctime_nsec());
        let versions: Versions = paths.map(|path| folder.join(path).metadata().ok().map(version)).collect();
        if versions == self.versions {
            return Ok(());
        }
        *self = Self::default();
        let storage = Folder::new(folder);
        if let Some(repository) = Repository::find(&storage, None)? {
            self.key = repository.keys.find(&repository.settings.signer).map(|key| (key.fingerprint(), key.expires()));
            let (heads, damage) = repository.readable_heads(channels.into_iter())?;
            self.channels = heads.values().map(|(_, snapshot)| (snapshot.channel, snapshot.time)).collect();
            damage.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))?;
        }
        self.versions = versions;
        Ok(())
    }
}
