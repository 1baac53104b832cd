//! One page with all of a publication's wheels, for pip's `--find-links`. An index needs a server that answers a
//! folder's address with its `index.html`, which S3 does not.

use crate::model::{Format, Result, limits, unless_damaged};
use crate::repo::index::page_of_all_wheels;
use crate::repo::{Heads, Publication, Repository, Snapshot, replace_if_changed};
use crate::store::WritableStorage;
use crate::sys::parallel::map_concurrently;

pub const NAME: &str = "all.html";

/// The page's path and bytes, if the storage needs one.
fn page(
    repository: &Repository<'_>,
    publication: &Publication,
    snapshot: &Snapshot,
) -> Result<Option<(String, Vec<u8>)>> {
    let wheels = snapshot.subrepos.iter().find(|(_, stored)| stored.kind.format() == Some(Format::Wheel));
    let Some((name, stored)) = wheels.filter(|_| !repository.storage.has_folder_pages()) else { return Ok(None) };
    let subrepo = unless_damaged(repository.subrepo(publication, stored))?;
    Ok(subrepo.map(|subrepo| (publication.path(&format!("{name}/{NAME}")), page_of_all_wheels(&subrepo))))
}

/// Returns the page's path if it changed.
pub fn write(
    storage: &dyn WritableStorage,
    repository: &Repository<'_>,
    publication: &Publication,
    snapshot: &Snapshot,
) -> Result<Option<String>> {
    let Some((path, bytes)) = page(repository, publication, snapshot)? else { return Ok(None) };
    Ok(replace_if_changed(storage, &path, &bytes)?.then_some(path))
}

/// Returns whether any page changed.
pub fn write_all(storage: &dyn WritableStorage, repository: &Repository<'_>, heads: &Heads) -> Result<bool> {
    let written = map_concurrently(&Vec::from_iter(heads), |(publication, (_, snapshot))| {
        write(storage, repository, publication, snapshot)
    });
    written.into_iter().try_fold(false, |any, path| Ok(path?.is_some() || any))
}

/// Returns the page's path if it is lost or outdated. A bucket whose install page does not name it was last written
/// by a release that had none.
pub fn missing(repository: &Repository<'_>, publication: &Publication, snapshot: &Snapshot) -> Result<Option<String>> {
    let Some((path, bytes)) = page(repository, publication, snapshot)? else { return Ok(None) };
    let read = |path: &str| repository.storage.read(path, &limits::INDEX).map(Option::unwrap_or_default);
    let is_lost = read(&path)? != bytes && memchr::memmem::find(&read("index.html")?, b"--find-links").is_some();
    Ok(is_lost.then_some(path))
}
