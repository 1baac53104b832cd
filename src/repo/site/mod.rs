//! The files that need no key, and that hold one copy's own address: the ready `.sources` and
//! `.repo` files, the Spack repository and the install page.

mod page;
mod spack;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::instructions::Client;
use super::settings::{SITE_PATH, SiteSettings};
use super::snapshot::Marker;
use super::{Area, Repository, Snapshot, area_list};
use crate::model::{Channel, Digest, Result, limits, unless_damaged};
use crate::store::{Site, transfers};

const PAGE: &str = "index.html";
pub(super) const KEYS: &str = "key.asc";

/// Returns whether it was written.
pub(super) fn replace_if_changed(site: &dyn Site, path: &str, bytes: &[u8]) -> Result<bool> {
    let differs = site.read(path, &limits::INDEX)?.as_deref() != Some(bytes);
    if differs { site.replace(path, bytes).map(|()| true) } else { Ok(false) }
}

/// Each with its path.
fn ready_files(
    repository: &Repository<'_>,
    base_url: &str,
    area: &Area,
    snapshot: &Snapshot,
) -> Result<Vec<(String, String)>> {
    let file = |(distro, stored): (&String, &super::snapshot::StoredShelf)| {
        let client = Client { settings: &repository.settings, base_url, area, distro, manager: stored.kind.manager()? };
        Some(client.file(snapshot.channel, stored).map(|text| (client.file_path(), text)))
    };
    snapshot.shelves.iter().filter_map(file).collect()
}

fn files_of_area(
    repository: &Repository<'_>,
    base_url: &str,
    area: &Area,
    snapshot: &Snapshot,
) -> Result<Vec<(String, String)>> {
    let spack = spack::files(repository, base_url, area, snapshot)?;
    let spack = spack.into_iter().map(|(path, text)| (area.path(&format!("spack/{path}")), text));
    Ok(ready_files(repository, base_url, area, snapshot)?.into_iter().chain(spack).collect())
}

/// The area's, with the page and the keys. Returns the paths of those that changed.
fn write_files(
    site: &dyn Site,
    repository: &Repository<'_>,
    base_url: &str,
    area: &Area,
    snapshot: &Snapshot,
) -> Result<Vec<String>> {
    let shared = [(KEYS.into(), repository.settings.keys.clone()), (PAGE.into(), page::render(repository, base_url)?)];
    let mut changed = Vec::new();
    for (path, text) in files_of_area(repository, base_url, area, snapshot)?.into_iter().chain(shared) {
        changed.extend(replace_if_changed(site, &path, text.as_bytes())?.then_some(path));
    }
    Ok(changed)
}

/// Those that are absent, or that lack their last line. The rest of their text depends on the address, which
/// the owner of a plain copy may have edited, and on the rockpkg that wrote them.
pub(super) fn missing_files(repository: &Repository<'_>, area: &Area, snapshot: &Snapshot) -> Result<Vec<String>> {
    let ending = |text: &str| text.lines().next_back().unwrap_or_default().to_owned();
    let ready = BTreeMap::from_iter(ready_files(repository, "", area, snapshot)?);
    let of_area = files_of_area(repository, "", area, snapshot)?.into_iter().map(|(path, _)| {
        let needed = ready.get(&path).map(|text| ending(text)).unwrap_or_default();
        (path, needed)
    });
    let shared = [(KEYS.into(), ending(&repository.settings.keys)), (PAGE.into(), "</html>".into())];
    let is_missing = |(path, needed): &(String, String)| {
        let bytes = repository.place.read(path, &limits::INDEX)?.unwrap_or_default();
        Ok((bytes.is_empty() || !String::from_utf8_lossy(&bytes).contains(needed)).then(|| path.clone()))
    };
    transfers(&Vec::from_iter(of_area.chain(shared)), is_missing).into_iter().filter_map(Result::transpose).collect()
}

/// The web address that a folder's ready files give clients. It shows what lost site settings held.
pub(super) fn address_in_ready_files(repository: &Repository<'_>) -> Result<Option<String>> {
    let channels = Channel::ALL.map(Area::Channel).into_iter().filter(|_| repository.place.local_path("").is_some());
    for area in channels {
        let Some(Some((_, snapshot))) = unless_damaged(repository.head(&area))? else { continue };
        let Some((distro, manager)) =
            snapshot.shelves.iter().find_map(|(name, stored)| Some((name, stored.kind.manager()?)))
        else {
            continue;
        };
        let path = Client { settings: &repository.settings, base_url: "", area: &area, distro, manager }.file_path();
        let text = repository.place.read(&path, &limits::ENTRY_POINT)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let url = text.lines().find_map(|line| line.strip_prefix("URIs: ").or(line.strip_prefix("baseurl=")));
        if let Some((base, _)) = url.and_then(|url| url.rsplit_once(&format!("/{}", area.path(distro)))) {
            return Ok(base.starts_with("http").then(|| base.into()));
        }
    }
    Ok(None)
}

/// This copy's address: the one that is `given`, else the one that it had. With it come the site settings, if they are to be saved.
pub(super) fn base_url(
    site: &dyn Site,
    repository: &Repository<'_>,
    given: Option<&str>,
) -> Result<(String, Option<Vec<u8>>)> {
    let remembered = unless_damaged(Repository::site_settings(site))?;
    let is_damaged = remembered.is_none();
    let remembered = remembered.and_then(|settings| settings.base_url);
    let known = given.map(String::from).or(remembered.clone());
    let known = known.map_or_else(|| address_in_ready_files(repository), |url| Ok(Some(url)))?;
    let unsaved = (is_damaged || known != remembered)
        .then(|| serde_json::to_vec_pretty(&SiteSettings { base_url: known.clone() }));
    Ok((known.map_or_else(|| site.default_url(), Ok)?, unsaved.transpose()?))
}

impl Repository<'_> {
    /// Writes again those of every published area that are not as they should be. Returns their paths.
    pub fn restore_site_files(&self, site: &dyn Site, given_url: Option<&str>) -> Result<Vec<String>> {
        let (base_url, unsaved) = base_url(site, self, given_url)?;
        let mut restored = Vec::new();
        if let Some(json) = unsaved {
            site.replace(SITE_PATH, &json)?;
            restored.push(SITE_PATH.into());
        }
        for (area, (_, snapshot)) in self.sound_heads(self.areas())?.0 {
            if self.is_published(&area)? {
                restored.extend(
                    unless_damaged(write_files(site, self, &base_url, &area, &snapshot))?.into_iter().flatten(),
                );
            }
        }
        Ok(restored)
    }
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
    write_files(site, repository, base_url, area, snapshot)?;
    area_list::add(site, repository, area)?;
    let settings = &repository.settings;
    let marker = Marker {
        snapshot: digest,
        keys: settings.keys_digest(),
        looks: settings.looks_digest(base_url),
        time: Timestamp::now(),
    };
    site.replace(&area.marker_path(), &serde_json::to_vec_pretty(&marker)?)
}
