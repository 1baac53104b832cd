//! Opens a repository for writing: with its key, its lock, and any interrupted work finished.

use super::keys::{KeyOptions, keyring_package};
use super::publish::{Publisher, SiteFiles};
use super::state::{Naming, Repository};
use crate::model::{Progress, Result};
use crate::sign::Signer;
use crate::store::WritableStorage;
use crate::store::cache::Cache;

pub struct PublishOptions<'a> {
    pub keys: KeyOptions<'a>,
    pub site: &'a dyn SiteFiles,
    pub base_url: Option<&'a str>,
    /// Called only when a keyring package must be made, since opening a cache creates one.
    pub open_cache: Box<dyn Fn() -> Result<Cache> + 'a>,
    pub progress: &'a dyn Progress,
}

impl PublishOptions<'_> {
    /// Runs a job as the only writer of a repository, which must exist unless `naming` is given.
    /// `distros` are those that the job adds, whose clients must accept the key.
    pub fn publish<T>(
        &self,
        storage: &dyn WritableStorage,
        naming: Option<&Naming>,
        distros: &[String],
        dry_run: bool,
        job: impl FnOnce(&mut Publisher<'_>) -> Result<T>,
    ) -> Result<T> {
        let found = Repository::claimed_settings(storage)?
            .map(|settings| Naming { name: settings.name, origin: settings.origin });
        let naming = found.as_ref().or(naming).ok_or_else(|| Repository::absent(storage))?;
        let signer = self.keys.signer(storage, distros)?;
        let mut publisher = self.lock(storage, &signer, naming)?;
        self.recover(&mut publisher, dry_run)?;
        job(&mut publisher)
    }

    pub fn lock<'p>(
        &'p self,
        storage: &'p dyn WritableStorage,
        signer: &'p Signer,
        naming: &Naming,
    ) -> Result<Publisher<'p>> {
        Publisher::lock(storage, signer, self.site, naming, self.base_url, self.progress)?.require_signer()
    }

    /// Finishes whatever an earlier command left half done.
    pub fn recover(&self, publisher: &mut Publisher<'_>, dry_run: bool) -> Result<()> {
        publisher.recover(dry_run)?;
        match publisher.journal().announces_key && !dry_run {
            true if publisher.repository.settings.next_signer.is_some() => {
                keyring_package::publish(publisher, &(self.open_cache)()?)
            }
            true => publisher.change_journal(|journal| journal.announces_key = false),
            false => Ok(()),
        }
    }
}
