//! The files that need no key, and that hold one copy's own address: the ready `.sources` and
//! `.repo` files, the Spack repository and the install page.

mod page;
mod spack;

use jiff::Timestamp;

use super::instructions::Client;
use super::snapshot::Marker;
use super::{Area, Repository, Snapshot};
use crate::model::{Digest, Result, limits};
use crate::store::Site;

pub(super) fn replace_if_changed(site: &dyn Site, path: &str, bytes: &[u8]) -> Result<()> {
    if site.read(path, &limits::INDEX)?.as_deref() == Some(bytes) { Ok(()) } else { site.replace(path, bytes) }
}

/// Writes them for an area whose entry points are in place, and then its marker.
pub(super) fn complete(
    site: &dyn Site,
    repository: &Repository<'_>,
    base_url: &str,
    area: &Area,
    digest: Digest,
    snapshot: &Snapshot,
) -> Result<()> {
    let settings = &repository.settings;
    for (distro, stored) in &snapshot.shelves {
        if let Some(manager) = stored.kind.manager() {
            let client = Client { settings, base_url, area, distro, manager };
            replace_if_changed(site, &client.file_path(), client.file(snapshot.channel, stored)?.as_bytes())?;
        }
    }
    for (path, text) in spack::files(repository, base_url, area, snapshot)? {
        replace_if_changed(site, &area.path(&format!("spack/{path}")), text.as_bytes())?;
    }
    replace_if_changed(site, "index.html", page::render(repository, base_url)?.as_bytes())?;
    let marker = Marker {
        snapshot: digest,
        keys: settings.keys_digest(),
        looks: settings.looks_digest(base_url),
        time: Timestamp::now(),
    };
    site.replace(&area.marker_path(), &serde_json::to_vec_pretty(&marker)?)
}
