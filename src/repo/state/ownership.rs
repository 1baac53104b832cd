//! Tells lost state from an empty folder, so that a new repository or channel never replaces what is there.

use std::collections::BTreeSet;

use super::publication::Publication;
use super::settings::SETTINGS_PATH;
use crate::model::{Channel, Error, Result, limits, path};
use crate::store::{Storage, WritableStorage};

pub(super) const REPAIR: &str = "run `rockpkg verify --repair`, or restore it from a backup or a mirror";

/// Fails if a storage without settings has a channel's state, which shows that the settings were lost.
pub(super) fn refuse_lost_settings(storage: &dyn Storage) -> Result<()> {
    for publication in Channel::ALL.map(Publication::Channel) {
        if storage.open(&publication.head_path())?.is_some() || storage.open(&publication.marker_path())?.is_some() {
            return Err(Error::damage(format!(
                "{} is missing, though `{publication}` was published",
                storage.name_of(SETTINGS_PATH)
            ))
            .help(REPAIR));
        }
    }
    Ok(())
}

/// Refuses to start a repository among files that publishing would overwrite or pruning delete.
pub fn refuse_occupied(storage: &dyn WritableStorage) -> Result<()> {
    refuse_lost_settings(storage)?;
    let mut found = storage.open("index.html")?.map(|_| "index.html".to_owned());
    for folder in Channel::ALL.map(Channel::name).into_iter().chain(["snapshots"]) {
        found = found.or(storage.list(folder)?.into_iter().next().map(|(path, _)| path));
    }
    found.map_or(Ok(()), |path| {
        Err(Error::input(format!("{} is no rockpkg repository, and holds `{path}`, which one would overwrite or delete", storage.location()))
            .help("name an empty folder with `--out`, or move that away; if this was a repository, restore its state from a backup or a mirror"))
    })
}

/// Refuses to start a channel that has release files. They are written after a head, so its head was lost.
pub fn refuse_lost_channel(storage: &dyn WritableStorage, publication: &Publication) -> Result<()> {
    let is_release_file =
        |file: &str| ["InRelease", "repomd.xml", "SHA256SUMS", "CHECKSUMS"].contains(&path::name(file));
    match storage.list(&publication.to_string())?.into_iter().find(|(file, _)| is_release_file(file)) {
        None => Ok(()),
        Some((file, _)) => Err(Error::damage(format!(
            "{} is missing, though {file} is served",
            storage.name_of(&publication.head_path())
        ))
        .help(REPAIR)),
    }
}

/// Lists the publications that this folder or bucket has served, so that the loss of a whole one shows. The signed
/// settings cannot, since a mirror may take only some of them.
pub const PUBLICATION_LIST: &str = ".areas";

pub fn listed_publications(storage: &dyn Storage) -> Result<BTreeSet<Publication>> {
    let text = storage.read(PUBLICATION_LIST, &limits::RELEASE_FILE)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&text).lines().filter_map(|line| line.trim().parse().ok()).collect())
}
