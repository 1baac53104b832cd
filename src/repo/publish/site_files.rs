//! The last step of a publish: the files that need no key, and then the marker.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::model::{Digest, Result, limits};
use crate::repo::state::{Heads, Marker, PUBLICATION_LIST, Publication, Repository, Snapshot, listed_publications};
use crate::store::WritableStorage;

/// Returns whether it was written.
pub fn replace_if_changed(storage: &dyn WritableStorage, path: &str, bytes: &[u8]) -> Result<bool> {
    let differs = storage.read(path, &limits::INDEX)?.as_deref() != Some(bytes);
    if differs { storage.replace(path, bytes).map(|()| true) } else { Ok(false) }
}

/// The files that hold one copy's own address, such as the install page. `site` writes them.
pub trait SiteFiles: Sync {
    /// Returns this copy's address (`given`, else the remembered one), and the site settings if they must be saved.
    fn base_url(
        &self,
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        given: Option<&str>,
    ) -> Result<(String, Option<Vec<u8>>)>;

    /// Returns the paths of the files that changed.
    fn write(
        &self,
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        base_url: &str,
        publication: &Publication,
        snapshot: &Snapshot,
    ) -> Result<Vec<String>>;

    /// The install page shows every publication, so `write` takes it along only for a channel, of which there are few.
    /// Whoever adds or deletes a named snapshot calls this.
    fn write_page(&self, storage: &dyn WritableStorage, repository: &Repository<'_>, base_url: &str) -> Result<()>;

    /// Writes what earlier releases did not, also for the publications that this job leaves as they are.
    fn upgrade(
        &self,
        storage: &dyn WritableStorage,
        repository: &Repository<'_>,
        base_url: &str,
        heads: &Heads,
    ) -> Result<()>;

    /// The paths of the files that are absent or cut short.
    fn missing(
        &self,
        repository: &Repository<'_>,
        publication: &Publication,
        snapshot: &Snapshot,
    ) -> Result<Vec<String>>;
}

/// Writes the site files and then the marker. The release files must be in place, and the caller holds the lock.
pub fn mark_published(
    site: &dyn SiteFiles,
    storage: &dyn WritableStorage,
    repository: &Repository<'_>,
    base_url: &str,
    publication: &Publication,
    digest: Digest,
    snapshot: &Snapshot,
) -> Result<()> {
    site.write(storage, repository, base_url, publication, snapshot)?;
    add_to_list(storage, repository, publication)?;
    let settings = &repository.settings;
    let marker = Marker {
        snapshot: digest,
        keys: settings.keys_digest(),
        site: settings.site_digest(base_url),
        time: Timestamp::now(),
    };
    storage.replace(&publication.marker_path(), &serde_json::to_vec_pretty(&marker)?)
}

fn add_to_list(storage: &dyn WritableStorage, repository: &Repository<'_>, publication: &Publication) -> Result<()> {
    let listed = listed_publications(storage)?;
    if listed.contains(publication) {
        return Ok(());
    }
    // Older versions of rockpkg kept no list. Deleted snapshots are dropped from it here.
    let mut publications = BTreeSet::from([publication.clone()]);
    for other in repository.publications() {
        if listed.contains(&other) || listed.is_empty() && repository.marker(&other)?.is_some() {
            publications.insert(other);
        }
    }
    storage.replace(
        PUBLICATION_LIST,
        String::from_iter(publications.iter().map(|publication| format!("{publication}\n"))).as_bytes(),
    )
}
