//! The storage interface over a bucket.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use reqwest::Method;
use tempfile::TempDir;

use super::client::Client;
use super::connection::Delivery;
use super::lease::{Commit, Lease, conflict, is_head};
use super::writes::{Condition, PART_SIZE};
use crate::model::{Error, Progress, Result, path};
use crate::store::headers;
use crate::store::http::Retry;
use crate::store::storage::{Storage, Switch, Upload, WritableStorage};
use crate::sys::atomic;
use crate::sys::parallel::try_with_threads;

const AT_ONCE: usize = 8;

pub struct Bucket {
    client: Arc<Client>,
    scratch: TempDir,
    lease: Mutex<Option<Arc<Lease>>>,
    /// The precondition for the next write of each mutable file that was read or written under the lock.
    conditions: Mutex<HashMap<String, Condition>>,
}

impl Bucket {
    pub fn new(url: &str, retry: Retry) -> Result<Self> {
        Ok(Self {
            client: Client::new(url, retry)?.into(),
            scratch: tempfile::tempdir()?,
            lease: Mutex::default(),
            conditions: Mutex::default(),
        })
    }

    fn conditions(&self) -> MutexGuard<'_, HashMap<String, Condition>> {
        self.conditions.lock().expect("no holder panics")
    }

    fn lease(&self) -> Result<Arc<Lease>> {
        let lease = self.lease.lock().expect("no holder panics").clone();
        lease.ok_or_else(|| Error::job(format!("{} is not locked", self.location())))
    }

    fn under_lease<T>(&self, change: impl FnOnce(Delivery<'_>) -> Result<T>) -> Result<T> {
        let lease = self.lease()?;
        change(Delivery { lease: Some(&|| lease.check()), ..Delivery::default() })
    }

    fn present(&self, path: &str) -> Result<Condition> {
        Ok(Condition::of(self.client.find(Method::HEAD, path, Delivery::default())?.map(|found| found.etag())))
    }

    /// What is there while we hold the lease is a leftover, damaged or outdated, and is replaced. What appears after
    /// that is the next job's.
    fn add(
        &self,
        path: &str,
        mut condition: Condition,
        write: impl Fn(&Condition, Delivery<'_>) -> Result<Option<String>>,
    ) -> Result<()> {
        for _ in 0..3 {
            if self.under_lease(|delivery| write(&condition, delivery))?.is_some() {
                self.conditions().remove(path);
                return Ok(());
            }
            condition = self.present(path)?;
        }
        Err(conflict(&self.client))
    }

    fn upload(&self, local: &Path, path: &str) -> Result<()> {
        let size = fs_err::metadata(local)?.len();
        // Most paths are new, but a large file is not worth sending twice.
        let expected = if size > PART_SIZE { self.present(path)? } else { Condition::Absent };
        self.add(path, expected, |condition, delivery| {
            self.client.upload_if(path, fs_err::File::open(local)?, size, condition, delivery)
        })
    }

    /// The file's ETag, if it has these bytes.
    fn etag_if_equal(&self, path: &str, bytes: &[u8]) -> Result<Option<String>> {
        let Some((body, _, etag)) = self.client.get(path)? else { return Ok(None) };
        let mut found = Vec::new();
        body.take(bytes.len() as u64 + 1).read_to_end(&mut found)?;
        Ok((found == bytes).then_some(etag))
    }
}

/// Downloads on the first read, since many packages are opened only to check that they exist.
struct LazyBody {
    client: Arc<Client>,
    path: String,
    body: Option<Box<dyn Read + Send>>,
}

impl Read for LazyBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.body.is_none() {
            let found = self.client.get(&self.path)?;
            self.body = found.map(|(body, _, _)| Box::new(body) as _);
        }
        self.body.as_mut().ok_or(io::ErrorKind::NotFound)?.read(buffer)
    }
}

impl Storage for Bucket {
    fn location(&self) -> String {
        self.client.url.clone()
    }

    fn has_folder_pages(&self) -> bool {
        false
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        if headers::is_package(path) {
            let lazy = LazyBody { client: self.client.clone(), path: path.into(), body: None };
            return Ok(self.client.has(path)?.then(|| Box::new(lazy) as _));
        }
        let found = self.client.get(path)?;
        if !headers::is_immutable(path) {
            let condition = Condition::of(found.as_ref().map(|(_, _, etag)| etag.clone()));
            self.conditions().entry(path.into()).or_insert(condition);
        }
        Ok(found.map(|(body, _, _)| Box::new(body) as _))
    }
}

impl WritableStorage for Bucket {
    fn default_url(&self) -> Result<String> {
        Ok(self.client.connection.public_url.clone())
    }

    fn lock(&self, progress: &dyn Progress) -> Result<Box<dyn Any + Send + Sync>> {
        let (lease, renewer) = Lease::take(self.client.clone(), progress)?;
        *self.lease.lock().expect("no holder panics") = Some(lease);
        self.conditions().clear();
        atomic::remove_tree(self.scratch())?;
        fs_err::create_dir(self.scratch())?;
        Ok(Box::new(renewer))
    }

    fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    fn put(&self, files: &[(String, Upload)]) -> Result<()> {
        let mut by_source = BTreeMap::<&Upload, Vec<&str>>::new();
        files.iter().for_each(|(path, source)| by_source.entry(source).or_default().push(path));
        let send = |(source, paths): &(&Upload, Vec<&str>)| {
            let (original, copies) = match source {
                Upload::Published(original) => (original.as_str(), &paths[..]),
                Upload::Scratch(local) => {
                    self.upload(local, paths[0])?;
                    (paths[0], &paths[1..])
                }
            };
            copies.iter().try_for_each(|copy| {
                self.add(copy, Condition::Absent, |condition, delivery| {
                    self.client.copy_if(original, copy, condition, delivery)
                })
            })
        };
        try_with_threads(AT_ONCE, &Vec::from_iter(by_source), send).map(drop)
    }

    fn replace(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let known = self.conditions().get(path).cloned();
        let condition = known.map_or_else(|| self.present(path), Ok)?;
        let write = || self.under_lease(|delivery| self.client.put(path, bytes.to_vec(), &condition, delivery));
        let written = match str::from_utf8(bytes) {
            Ok(text) if is_head(path) => self
                .lease()?
                .commit(Commit { path: path.into(), condition: condition.clone(), text: text.into() }, write)?,
            _ => write()?,
        };
        // A waiter may have made our commit, and a stalled job's write may have been the same as ours.
        let etag = written.map_or_else(|| self.etag_if_equal(path, bytes), |etag| Ok(Some(etag)))?;
        self.conditions().insert(path.into(), Condition::Etag(etag.ok_or_else(|| conflict(&self.client))?));
        Ok(())
    }

    fn switch(&self, folders: &[Switch<'_>]) -> Result<()> {
        // apt keeps its old index unless a release file's time has grown by a whole second.
        if !folders.is_empty() {
            std::thread::sleep(Duration::from_secs(1));
        }
        let in_order = |Switch { folder, indexes, files, withdrawn }: &Switch<'_>| {
            self.put(&Vec::from_iter(
                indexes.iter().map(|(path, local)| (path.clone(), Upload::Scratch(local.clone()))),
            ))?;
            files.iter().try_for_each(|(name, bytes)| self.replace(&path::join(folder, name), bytes))?;
            if withdrawn.is_empty() { Ok(()) } else { self.remove(withdrawn) }
        };
        try_with_threads(AT_ONCE, folders, in_order).map(drop)
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        self.client.list(folder)
    }

    fn remove(&self, paths: &[String]) -> Result<()> {
        self.under_lease(|delivery| self.client.delete_with(paths, delivery))?;
        let mut conditions = self.conditions();
        paths.iter().for_each(|path| conditions.get_mut(path).into_iter().for_each(|next| *next = Condition::Absent));
        Ok(())
    }
}
