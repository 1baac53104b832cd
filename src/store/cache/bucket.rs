//! The bucket through which machines share a cache.
//!
//! S3 answers 403 for a missing key if the credentials may not list the bucket. So a read that is denied finds nothing.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::NamedTempFile;

use crate::model::{Context, Error, Fault, Progress, Result, limits, path};
use crate::store::bucket::Client;
use crate::sys::atomic;

pub struct CacheBucket {
    client: Client,
    progress: &'static dyn Progress,
    has_read: AtomicBool,
    was_denied: AtomicBool,
    /// Each transfer that is optional and has failed, with its folder. It is not tried again for other files there.
    given_up: Mutex<BTreeSet<(Transfer, String)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Transfer {
    Download,
    Upload,
}

impl CacheBucket {
    pub fn new(client: Client, progress: &'static dyn Progress) -> Self {
        Self { client, progress, has_read: false.into(), was_denied: false.into(), given_up: Mutex::default() }
    }

    pub fn url(&self) -> &str {
        &self.client.url
    }

    pub fn get(&self, path: &str) -> Result<Option<impl Read + Send + use<>>> {
        Ok(self.unless_denied(self.client.get(path))?.map(|(body, ..)| body))
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.unless_denied(self.client.has(path).map(|has| has.then_some(())))?.is_some())
    }

    fn unless_denied<T>(&self, found: Result<Option<T>>) -> Result<Option<T>> {
        match found {
            Err(error) if error.is_denied => {
                self.was_denied.store(true, Ordering::Relaxed);
                Ok(None)
            }
            Ok(Some(found)) => {
                self.has_read.store(true, Ordering::Relaxed);
                Ok(Some(found))
            }
            other => other,
        }
    }

    /// If so, either the bucket has nothing that was asked for, or the credentials may not read it at all.
    pub fn has_denied_every_read(&self) -> bool {
        self.was_denied.load(Ordering::Relaxed) && !self.has_read.load(Ordering::Relaxed)
    }

    pub fn upload(&self, path: &str, input: impl Read, size: u64) -> Result<()> {
        self.client.upload(path, input, size)
    }

    pub fn delete(&self, paths: &[String]) -> Result<()> {
        self.client.delete(paths)
    }

    /// Downloads what can also be had elsewhere, into a temporary file in `folder`. `accept` checks that file and puts
    /// it to use. Returns whether it did. Any failure is only a warning.
    pub fn try_download(&self, path: &str, folder: &Path, accept: impl FnOnce(NamedTempFile) -> Result<()>) -> bool {
        let download = || {
            let Some(body) = self.get(path)? else { return Ok(None) };
            let mut file = atomic::temporary_in(folder)?;
            io::copy(&mut body.take(limits::ARCHIVE_UNPACKED.max), &mut file).context(|| self.name_of(path))?;
            Ok(file.rewind().map(|()| Some(file))?)
        };
        let Some(file) = self.attempt(Transfer::Download, path, download).flatten() else { return false };
        accept(file).inspect_err(|error| self.warn(&format!("{} is not used", self.name_of(path)), error)).is_ok()
    }

    /// Uploads the file that `open` gives, in place of any damaged one. Any failure is only a warning.
    pub fn try_upload<F: Read + Seek>(&self, path: &str, open: impl FnOnce() -> Result<F>) {
        self.attempt(Transfer::Upload, path, || {
            let mut file = open()?;
            let size = file.seek(io::SeekFrom::End(0))?;
            file.rewind()?;
            self.upload(path, file, size)
        });
    }

    fn attempt<T>(&self, transfer: Transfer, path: &str, run: impl FnOnce() -> Result<T>) -> Option<T> {
        let (kind, given_up) =
            ((transfer, path::folder(path).into()), || self.given_up.lock().expect("no holder panics"));
        if given_up().contains(&kind) {
            return None;
        }
        let error = match run() {
            Ok(done) => return Some(done),
            Err(error) => error,
        };
        let consequence = match transfer {
            Transfer::Download => format!("this machine goes on without {}", self.name_of(&kind.1)),
            Transfer::Upload => format!("other machines will not get what belongs in {}", self.name_of(&kind.1)),
        };
        if given_up().insert(kind) {
            self.warn(&consequence, &error);
        }
        None
    }

    fn warn(&self, consequence: &str, error: &Error) {
        if error.fault != Fault::Interrupted {
            self.progress.warn(&format!("{consequence}: {error}"));
        }
    }

    fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.url())
    }
}
