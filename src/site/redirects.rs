//! The page at each channel's and named snapshot's own address, which leads to the install page.

use minijinja::context;

use crate::model::{Result, limits, template};
use crate::repo::{Publication, Repository};
use crate::store::{Storage, WritableStorage};
use crate::sys::parallel::map_concurrently;

/// Tells our page from one that an operator put there. The install page has it too, unless it is of 0.3.0 or before.
pub const MARK: &str = "<!-- Written by rockpkg. -->";

/// Returns the page's path if it changed.
pub fn write(
    storage: &dyn WritableStorage,
    repository: &Repository<'_>,
    publication: &Publication,
) -> Result<Option<String>> {
    let path = publication.path("index.html");
    let present = storage.read(&path, &limits::INDEX)?.unwrap_or_default();
    if !present.is_empty() && !present.starts_with(MARK.as_bytes()) {
        return Ok(None);
    }
    let link = format!("{}index.html#channel={publication}", "../".repeat(path.matches('/').count()));
    let values =
        context!(mark => MARK, link, name => &repository.settings.name, publication => publication.to_string());
    let text = template::render("site/redirect.html", &values)?;
    let differs = present != text.as_bytes();
    differs.then(|| storage.replace(&path, text.as_bytes()).map(|()| path)).transpose()
}

/// Returns the page's path if it is lost. A repository whose install page lacks the mark never had these pages.
pub fn missing(storage: &dyn Storage, publication: &Publication) -> Result<Option<String>> {
    let (path, read) = (publication.path("index.html"), |path: &str| storage.read(path, &limits::INDEX));
    let is_lost = read(&path)?.unwrap_or_default().is_empty()
        && memchr::memmem::find(&read("index.html")?.unwrap_or_default(), MARK.as_bytes()).is_some();
    Ok(is_lost.then_some(path))
}

/// Writes the page of each publication that this copy serves. A named snapshot is never published again.
pub fn write_all(storage: &dyn WritableStorage, repository: &Repository<'_>) -> Result<Vec<String>> {
    let write_if_served = |publication: &Publication| match repository.marker(publication)? {
        Some(_) => write(storage, repository, publication),
        None => Ok(None),
    };
    let publications = Vec::from_iter(repository.publications());
    map_concurrently(&publications, write_if_served).into_iter().filter_map(Result::transpose).collect()
}
