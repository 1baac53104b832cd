//! The files that need no key, and that hold one copy's own address: the `.sources` and
//! `.repo` files, the Spack repository and the install page.

use std::collections::BTreeMap;

use super::instructions::RepoClient;
use super::{page, redirects, spack, wheel_list};
use crate::model::{Channel, Result, limits, unless_damaged};
use crate::repo::{
    Heads, Publication, Repository, SITE_PATH, SiteFiles, SiteSettings, Snapshot, StoredSubrepo, replace_if_changed,
};
use crate::store::WritableStorage;
use crate::sys::parallel::map_concurrently;

const PAGE: &str = "index.html";
pub const KEYS: &str = "key.asc";

/// The path and text of each `.sources` and `.repo` file.
fn client_configs(
    repository: &Repository<'_>,
    base_url: &str,
    publication: &Publication,
    snapshot: &Snapshot,
) -> Result<Vec<(String, String)>> {
    let file = |(distro, stored): (&String, &StoredSubrepo)| {
        let client = RepoClient {
            settings: &repository.settings,
            base_url,
            publication,
            distro,
            manager: stored.kind.manager()?,
        };
        Some(client.file(snapshot.channel, stored).map(|text| (client.file_path(), text)))
    };
    snapshot.subrepos.iter().filter_map(file).collect()
}

fn files_of_publication(
    repository: &Repository<'_>,
    base_url: &str,
    publication: &Publication,
    snapshot: &Snapshot,
) -> Result<Vec<(String, String)>> {
    let spack = spack::files(repository, base_url, publication, snapshot)?;
    let spack = spack.into_iter().map(|(path, text)| (publication.path(&format!("spack/{path}")), text));
    Ok(client_configs(repository, base_url, publication, snapshot)?.into_iter().chain(spack).collect())
}

/// The web address in a folder's client configs, from which lost site settings can be restored.
pub fn address_in_client_configs(repository: &Repository<'_>) -> Result<Option<String>> {
    let channels =
        Channel::ALL.map(Publication::Channel).into_iter().filter(|_| repository.storage.local_path("").is_some());
    for publication in channels {
        let Some(Some((_, snapshot))) = unless_damaged(repository.head(&publication))? else { continue };
        let Some((distro, manager)) =
            snapshot.subrepos.iter().find_map(|(name, stored)| Some((name, stored.kind.manager()?)))
        else {
            continue;
        };
        let path =
            RepoClient { settings: &repository.settings, base_url: "", publication: &publication, distro, manager }
                .file_path();
        let text = repository.storage.read(&path, &limits::RELEASE_FILE)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let url = text.lines().find_map(|line| line.strip_prefix("URIs: ").or(line.strip_prefix("baseurl=")));
        if let Some((base, _)) = url.and_then(|url| url.rsplit_once(&format!("/{}", publication.path(distro)))) {
            return Ok(base.starts_with("http").then(|| base.into()));
        }
    }
    Ok(None)
}

pub struct Site;

impl SiteFiles for Site {
    fn base_url(
        &self,
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        given: Option<&str>,
    ) -> Result<(String, Option<Vec<u8>>)> {
        let remembered = unless_damaged(Repository::site_settings(storage))?;
        let is_damaged = remembered.is_none();
        let remembered = remembered.and_then(|settings| settings.base_url);
        let known = given.map(String::from).or(remembered.clone());
        let known = known.map_or_else(|| address_in_client_configs(repository), |url| Ok(Some(url)))?;
        let unsaved = (is_damaged || known != remembered)
            .then(|| serde_json::to_vec_pretty(&SiteSettings { base_url: known.clone() }));
        Ok((known.map_or_else(|| storage.default_url(), Ok)?, unsaved.transpose()?))
    }

    fn write(
        &self,
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        base_url: &str,
        publication: &Publication,
        snapshot: &Snapshot,
    ) -> Result<Vec<String>> {
        let mut shared = vec![(KEYS.into(), repository.settings.keys.clone())];
        // These come first, since the install page's mark says that they are there.
        let mut changed = Vec::from_iter(redirects::write(storage, repository, publication)?);
        changed.extend(wheel_list::write(storage, repository, publication, snapshot)?);
        if let Publication::Channel(_) = publication {
            changed.extend(redirects::write_all(storage, repository)?);
            shared.push((PAGE.into(), page::render(repository, base_url)?));
        }
        for (path, text) in files_of_publication(repository, base_url, publication, snapshot)?.into_iter().chain(shared)
        {
            changed.extend(replace_if_changed(storage, &path, text.as_bytes())?.then_some(path));
        }
        Ok(changed)
    }

    fn write_page(&self, storage: &dyn WritableStorage, repository: &Repository<'_>, base_url: &str) -> Result<()> {
        redirects::write_all(storage, repository)?;
        if !storage.has_folder_pages() {
            wheel_list::write_all(storage, repository, &repository.readable_heads(repository.publications())?.0)?;
        }
        replace_if_changed(storage, PAGE, page::render(repository, base_url)?.as_bytes()).map(drop)
    }

    fn upgrade(
        &self,
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        base_url: &str,
        heads: &Heads,
    ) -> Result<()> {
        match wheel_list::write_all(storage, repository, heads)? {
            true => self.write_page(storage, repository, base_url),
            false => Ok(()),
        }
    }

    /// Checks only that a file is there and has its last line. The rest of its text depends on the address, which
    /// the owner of a plain copy may have edited, and on the rockpkg that wrote it.
    fn missing(
        &self,
        repository: &Repository<'_>,
        publication: &Publication,
        snapshot: &Snapshot,
    ) -> Result<Vec<String>> {
        let ending = |text: &str| text.lines().next_back().unwrap_or_default().to_owned();
        let configs = BTreeMap::from_iter(client_configs(repository, "", publication, snapshot)?);
        let of_publication =
            files_of_publication(repository, "", publication, snapshot)?.into_iter().map(|(path, _)| {
                let needed = configs.get(&path).map(|text| ending(text)).unwrap_or_default();
                (path, needed)
            });
        let page = matches!(publication, Publication::Channel(_)).then(|| (PAGE.into(), "</html>".into()));
        let shared = [(KEYS.into(), ending(&repository.settings.keys))].into_iter().chain(page);
        let is_missing = |(path, needed): &(String, String)| {
            let bytes = repository.storage.read(path, &limits::INDEX)?.unwrap_or_default();
            Ok((bytes.is_empty() || !String::from_utf8_lossy(&bytes).contains(needed)).then(|| path.clone()))
        };
        map_concurrently(&Vec::from_iter(of_publication.chain(shared)), is_missing)
            .into_iter()
            .chain([
                redirects::missing(repository.storage, publication),
                wheel_list::missing(repository, publication, snapshot),
            ])
            .filter_map(Result::transpose)
            .collect()
    }
}

/// Rewrites the site files that differ, for every published channel and snapshot. Returns their paths.
pub fn restore_site_files(
    repository: &Repository<'_>,
    storage: &dyn WritableStorage,
    given_url: Option<&str>,
) -> Result<Vec<String>> {
    let (base_url, unsaved) = Site.base_url(storage, repository, given_url)?;
    let mut restored = Vec::new();
    if let Some(json) = unsaved {
        storage.replace(SITE_PATH, &json)?;
        restored.push(SITE_PATH.into());
    }
    for (publication, (_, snapshot)) in repository.readable_heads(repository.publications())?.0 {
        if repository.is_published(&publication)? {
            restored.extend(
                unless_damaged(Site.write(storage, repository, &base_url, &publication, &snapshot))?
                    .into_iter()
                    .flatten(),
            );
        }
    }
    Ok(restored)
}
