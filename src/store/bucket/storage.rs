//! The storage interface over a bucket.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use object_store::PutMode;
use tempfile::TempDir;

use super::client::Client;
use super::lease::Lease;
use crate::model::{Error, Progress, Result, path};
use crate::store::headers;
use crate::store::storage::{Storage, Switch, Upload, WritableStorage};
use crate::sys::atomic;
use crate::sys::parallel::map_concurrently;

pub struct Bucket {
    client: Arc<Client>,
    scratch: TempDir,
    is_lost: Arc<AtomicBool>,
    /// The precondition for the next write of each mutable file that was read or written under the lock.
    conditions: Mutex<HashMap<String, PutMode>>,
}

impl Bucket {
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self {
            client: Client::new(url)?.into(),
            scratch: tempfile::tempdir()?,
            is_lost: Arc::default(),
            conditions: Mutex::default(),
        })
    }

    fn conditions(&self) -> MutexGuard<'_, HashMap<String, PutMode>> {
        self.conditions.lock().expect("no holder panics")
    }

    fn conflict(&self) -> Error {
        Error::job(format!("another job changed {} while this one was publishing", self.location()))
            .help("nothing was lost; run the same command again")
    }

    fn check_lease(&self) -> Result<()> {
        if self.is_lost.load(Ordering::SeqCst) { Err(self.conflict()) } else { Ok(()) }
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
            let found = self.client.get(&self.path).map_err(|error| io::Error::other(error.to_string()))?;
            self.body = found.map(|(body, _, _)| Box::new(body) as _);
        }
        self.body.as_mut().ok_or(io::ErrorKind::NotFound)?.read(buffer)
    }
}

impl Storage for Bucket {
    fn location(&self) -> String {
        self.client.url.clone()
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        if headers::is_package(path) {
            let lazy = LazyBody { client: self.client.clone(), path: path.into(), body: None };
            return Ok(self.client.has(path)?.then(|| Box::new(lazy) as _));
        }
        let found = self.client.get(path)?;
        if !headers::is_immutable(path) {
            let condition = found.as_ref().map_or(PutMode::Create, |(_, _, version)| PutMode::Update(version.clone()));
            self.conditions().entry(path.into()).or_insert(condition);
        }
        Ok(found.map(|(body, _, _)| Box::new(body) as _))
    }
}

impl WritableStorage for Bucket {
    fn default_url(&self) -> Result<String> {
        Ok(self.client.public_url.clone())
    }

    fn lock(&self, progress: &dyn Progress) -> Result<Box<dyn Any + Send + Sync>> {
        let lease = Lease::take(self.client.clone(), self.is_lost.clone(), progress)?;
        self.conditions().clear();
        atomic::remove_tree(self.scratch())?;
        fs_err::create_dir(self.scratch())?;
        Ok(Box::new(lease))
    }

    fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    fn put(&self, files: &[(String, Upload)]) -> Result<()> {
        let mut by_source = BTreeMap::<&Upload, Vec<&str>>::new();
        files.iter().for_each(|(path, source)| by_source.entry(source).or_default().push(path));
        let send = |(source, paths): &(&Upload, Vec<&str>)| {
            self.check_lease()?;
            let (original, copies) = match source {
                Upload::Published(original) => (original.as_str(), &paths[..]),
                Upload::Scratch(local) => {
                    let file = fs_err::File::open(local)?;
                    self.client.upload(paths[0], &file, file.metadata()?.len())?;
                    (paths[0], &paths[1..])
                }
            };
            copies.iter().try_for_each(|copy| self.client.copy(original, copy))
        };
        map_concurrently(&by_source.into_iter().collect::<Vec<_>>(), send).into_iter().collect()
    }

    fn replace(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.check_lease()?;
        let condition = self.conditions().get(path).cloned().unwrap_or(PutMode::Overwrite);
        let version = self.client.put(path, bytes.into(), condition)?.ok_or_else(|| self.conflict())?;
        self.conditions().insert(path.into(), PutMode::Update(version));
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
        map_concurrently(folders, in_order).into_iter().collect()
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        self.client.list(folder)
    }

    fn remove(&self, paths: &[String]) -> Result<()> {
        self.check_lease()?;
        self.client.delete(paths)?;
        let mut conditions = self.conditions();
        paths.iter().for_each(|path| conditions.get_mut(path).into_iter().for_each(|next| *next = PutMode::Create));
        Ok(())
    }
}
