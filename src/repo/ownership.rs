//! Keeps a new repository or channel from taking the place of files that are there already.

use super::Area;
use super::settings::SETTINGS_PATH;
use crate::model::{Channel, Error, Result, path};
use crate::store::{Readable, Site};

pub(super) const REPAIR: &str = "run `rockpkg verify --repair`, or restore it from a backup or a mirror";

/// For a place that has no settings: a channel's state shows that it once had.
pub(super) fn refuse_lost_settings(place: &dyn Readable) -> Result<()> {
    for area in Channel::ALL.map(Area::Channel) {
        if place.open(&area.head_path())?.is_some() || place.open(&area.marker_path())?.is_some() {
            return Err(Error::damage(format!(
                "{} is missing, though `{area}` was published",
                place.name_of(SETTINGS_PATH)
            ))
            .help(REPAIR));
        }
    }
    Ok(())
}

/// Before a repository is begun: publishing overwrites these, and pruning deletes in them.
pub fn refuse_occupied(site: &dyn Site) -> Result<()> {
    refuse_lost_settings(site)?;
    let mut found = site.open("index.html")?.map(|_| "index.html".to_owned());
    for folder in Channel::ALL.map(Channel::name).into_iter().chain(["snapshots"]) {
        found = found.or(site.list(folder)?.into_iter().next().map(|(path, _)| path));
    }
    found.map_or(Ok(()), |path| {
        Err(Error::input(format!("{} is no rockpkg repository, and holds `{path}`, which one would overwrite or delete", site.location()))
            .help("name an empty folder with `--out`, or move that away; if this was a repository, restore its state from a backup or a mirror"))
    })
}

/// Before a channel is begun: an entry point is written only after a head.
pub(super) fn refuse_lost_channel(site: &dyn Site, area: &Area) -> Result<()> {
    let is_entry_point = |file: &str| ["InRelease", "repomd.xml", "SHA256SUMS"].contains(&path::name(file));
    match site.list(&area.to_string())?.into_iter().find(|(file, _)| is_entry_point(file)) {
        None => Ok(()),
        Some((file, _)) => {
            Err(Error::damage(format!("{} is missing, though {file} is served", site.name_of(&area.head_path())))
                .help(REPAIR))
        }
    }
}
