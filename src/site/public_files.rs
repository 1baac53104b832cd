//! The files of a folder that `serve` may give out.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{ETAG, IF_RANGE, LAST_MODIFIED, RANGE};
use axum::http::{HeaderValue, Uri};
use axum::response::Response;
use rustix::io::Errno;
use tower_http::services::ServeDir;

use crate::model::{Context, Error, Result, path};
use crate::repo::{MIRROR_STATE, Repository, SETTINGS_PATH, STAMPS};
use crate::store::Storage;

/// A folder that has one of these is a repository. All but the first show a mirror.
const MARKS: [&str; 3] = [SETTINGS_PATH, MIRROR_STATE, STAMPS];
/// Ends the search for repositories among other files, which each scrape repeats.
const MOST_SEARCHED: usize = 10_000;

#[derive(Clone)]
pub struct PublicFiles {
    /// It has no link in its path.
    pub root: PathBuf,
    /// If false, only the repositories in its subfolders are public.
    is_repository: bool,
}

/// `None` if there is no such file. Any other error must not become a 404, which clients and caches believe.
pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput) => Ok(None),
        Err(error) if error.kind() == io::Error::from(Errno::LOOP).kind() => Ok(None),
        other => other.map(Some),
    }
}

pub async fn blocking<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(|error| Error::from_cause(&error))?
}

fn has_any(folder: &Path, marks: &[&str]) -> io::Result<bool> {
    for mark in marks {
        if unless_absent(fs_err::metadata(folder.join(mark)))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// apt asks a flat repository for `/./Release`.
fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') && part != ".")
}

impl PublicFiles {
    /// Refuses any other folder than a repository or one with mirrors in it, so that a mistake in `--out` puts no
    /// workspace or home folder on the web.
    pub fn of(storage: &dyn Storage) -> Result<Self> {
        let folder = storage
            .local_path("")
            .ok_or_else(|| Error::input("only a folder can be served").help("a bucket serves itself"))?;
        let root = unless_absent(fs_err::canonicalize(folder))?.ok_or_else(|| Repository::absent(storage))?;
        let files = Self { is_repository: has_any(&root, &MARKS)?, root };
        let is_mirror = |name: &String| has_any(&files.root.join(name), &MARKS[1..]).unwrap_or(false);
        match files.is_repository || files.repositories()?.iter().any(is_mirror) {
            true => Ok(files),
            false => Err(Repository::absent(storage)),
        }
    }

    /// The paths of the repositories that are there now. That of the root is empty.
    pub fn repositories(&self) -> Result<Vec<String>> {
        let (mut found, mut folders, mut left) = (Vec::new(), VecDeque::from([String::new()]), MOST_SEARCHED);
        while let Some(name) = folders.pop_front() {
            let folder = self.root.join(&name);
            let mut search = || {
                if has_any(&folder, &MARKS)? {
                    found.push(name.clone());
                } else if !self.is_repository {
                    for entry in fs_err::read_dir(&folder)?.take(left) {
                        let entry = entry?;
                        let is_folder = entry.file_type()?.is_dir();
                        let inner = entry.file_name().into_string().ok().filter(|inner| is_folder && !is_hidden(inner));
                        folders.extend(inner.map(|inner| path::join(&name, &inner)));
                        left -= 1;
                    }
                }
                Ok::<_, io::Error>(())
            };
            match unless_absent(search()) {
                // Such as lost+found.
                Err(error) if error.kind() == ErrorKind::PermissionDenied && !name.is_empty() => {}
                other => drop(other?),
            }
        }
        found.sort();
        Ok(found)
    }

    /// The path in the root and the real file, unless it is hidden, in no repository, or behind a link that leads out.
    pub async fn locate(&self, asked: &str) -> Result<Option<(String, PathBuf)>> {
        let Ok(path) = percent_encoding::percent_decode_str(asked).decode_utf8() else { return Ok(None) };
        let (files, path) = (self.clone(), path.trim_start_matches('/').to_owned());
        blocking(move || Ok(unless_absent(files.find(path))?.flatten())).await
    }

    fn find(&self, mut path: String) -> io::Result<Option<(String, PathBuf)>> {
        if is_hidden(&path) {
            return Ok(None);
        }
        if fs_err::metadata(self.root.join(&path))?.is_dir() {
            path = path::join(path.trim_end_matches('/'), "index.html");
        }
        let file = fs_err::canonicalize(self.root.join(&path))?;
        let real = file.strip_prefix(&self.root).ok().and_then(Path::to_str);
        let Some(real) = real.filter(|real| !is_hidden(real)) else { return Ok(None) };
        let mut is_public = self.is_repository;
        for folder in path::folders_above(real) {
            is_public = is_public || has_any(&self.root.join(folder), &MARKS)?;
        }
        Ok((is_public && fs_err::metadata(&file)?.is_file()).then_some((path, file)))
    }

    /// Whether the file is unchanged since a client got part of it. `ServeDir` would join parts of two versions.
    async fn still_has(&self, uri: &Uri, validator: &HeaderValue) -> bool {
        let Ok(probe) = axum::http::Request::head(uri).body(Body::empty()) else { return false };
        let found = ServeDir::new(&self.root).try_call(probe).await;
        found.is_ok_and(|found| [ETAG, LAST_MODIFIED].iter().any(|name| found.headers().get(name) == Some(validator)))
    }

    /// Answers a request for a file that `locate` has found, with ranges and conditions. `None` if it has gone since.
    pub async fn send(&self, mut request: Request) -> Result<Option<Response>> {
        if let Some(validator) = request.headers().get(IF_RANGE)
            && !self.still_has(request.uri(), validator).await
        {
            request.headers_mut().remove(RANGE);
        }
        let uri = request.uri().clone();
        let sent = unless_absent(ServeDir::new(&self.root).try_call(request).await);
        Ok(sent.context(|| format!("cannot open {}", uri.path()))?.map(|response| response.map(Body::new)))
    }
}
