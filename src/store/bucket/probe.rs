//! Finds out by trial whether a server honours conditional writes.

use std::sync::atomic::Ordering;

use super::client::Client;
use super::connection::Delivery;
use super::writes::{Condition, no_conditions, random_id};
use crate::model::{Error, Result};

const TRIAL: &str = ".doctor";

impl Client {
    /// Tries each condition on an object of ours that has this ETag. `text` gives other bytes each time.
    /// Returns the object's new ETag, or `None` if someone else changed it.
    pub(super) fn try_conditions(
        &self,
        path: &str,
        etag: String,
        text: impl Fn() -> String,
        delivery: Delivery<'_>,
    ) -> Result<Option<String>> {
        let first = Condition::Etag(etag);
        let Some(etag) = self.put(path, text(), &first, delivery)? else { return Ok(None) };
        for (condition, header) in [(Condition::Absent, "If-None-Match"), (first, "If-Match")] {
            if self.put(path, text(), &condition, delivery)?.is_some() {
                return Err(no_conditions(&self.url, &format!("ignores conditional writes ({header})")));
            }
        }
        Ok(Some(etag))
    }

    /// Says what the bucket allows, or fails if it cannot hold a repository.
    pub fn examine_for_repository(&self) -> Result<String> {
        self.list(TRIAL)?;
        self.with_trial_object(|path, etag| self.examine_conditions(path, etag))
    }

    /// Says what the bucket allows. A cache needs no conditional writes, and a plan no writes at all.
    pub fn examine_for_cache(&self) -> Result<String> {
        let harmless = |error| format!("{error}; that does no harm to a cache");
        match self.with_trial_object(|path, etag| Ok(self.examine_conditions(path, etag).unwrap_or_else(harmless))) {
            Err(error) if error.is_denied => match self.list(TRIAL) {
                Ok(_) => {
                    Ok(format!("{} can be read, which is enough for `plan`; writing or deleting is denied", self.url))
                }
                Err(error) if error.is_denied => Ok(format!(
                    "{} knows the credentials, but a trial needs the right to delete or list, which no job needs",
                    self.url
                )),
                Err(error) => Err(error),
            },
            finding => finding,
        }
    }

    /// `examine` gets the path and the ETag of a new object, which is deleted afterwards.
    fn with_trial_object(&self, examine: impl FnOnce(&str, String) -> Result<String>) -> Result<String> {
        let path = format!("{TRIAL}-{}", random_id());
        let paths = [path.clone(), format!("{path}-copy")];
        // Without the right to delete, the object would stay.
        self.delete(&paths[..1])?;
        let stored = self.put(&path, random_id(), &Condition::Any, Delivery::default());
        let finding = stored.and_then(|etag| examine(&path, etag.unwrap_or_default()));
        self.delete(&paths).and(finding)
    }

    fn examine_conditions(&self, path: &str, etag: String) -> Result<String> {
        let delivery = Delivery::default();
        self.try_conditions(path, etag, random_id, delivery)?
            .ok_or_else(|| Error::job(format!("{} does not give back what was just stored", self.url)))?;
        let copy = format!("{path}-copy");
        self.copy_if(path, &copy, &Condition::Any, delivery)?;
        let guards_copies = self.copy_if(path, &copy, &Condition::Absent, delivery)?.is_none();
        Ok(format!(
            "{} honours conditional writes{}{}",
            self.url,
            if self.wants_bare_etags.load(Ordering::Relaxed) { ", given ETags without quotes" } else { "" },
            if guards_copies { "" } else { "; on a copy it does not, so only the lock guards those" },
        ))
    }
}
