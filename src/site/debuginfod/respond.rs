//! Turns a debuginfod request into a response that is streamed from a package.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::HeaderName;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::index::{BuildIdIndex, Candidate, Wanted};
use crate::inspect::extract;
use crate::model::{Error, Result};
use crate::repo::{Repository, SETTINGS_PATH};
use crate::site::public_files::{PublicFiles, blocking};
use crate::store::Folder;

/// Each holds a decompressor's window, of up to 128 MiB.
const MOST_TRANSFERS: usize = 8;
const CHUNK_SIZE: u64 = 1 << 16;
/// A client that reads nothing for this long gives way to the next.
const STALL: Duration = Duration::from_secs(60);

pub struct Debuginfod {
    files: PublicFiles,
    /// By the real folder of each repository that has been asked.
    indexes: Mutex<HashMap<PathBuf, BuildIdIndex>>,
    transfers: Arc<Semaphore>,
}

/// The repository's URL path, the build id, and what is wanted of it.
fn parse(url_path: &str) -> Option<(&str, String, Wanted)> {
    let (repository, rest) = url_path.split_once("/buildid/")?;
    let decoded = percent_encoding::percent_decode_str(rest).decode_utf8().ok()?;
    let (build_id, rest) = decoded.split_once('/')?;
    let wanted = match rest {
        "debuginfo" => Wanted::Debuginfo,
        "executable" => Wanted::Executable,
        _ => Wanted::Source(rest.strip_prefix("source/")?.into()),
    };
    Some((repository, build_id.to_ascii_lowercase(), wanted))
}

impl Debuginfod {
    pub fn new(files: PublicFiles) -> Arc<Self> {
        Arc::new(Self { files, indexes: Mutex::default(), transfers: Semaphore::new(MOST_TRANSFERS).into() })
    }

    /// `None` if the request is no debuginfod request, or no package has the file.
    pub async fn respond(self: &Arc<Self>, url_path: &str) -> Result<Option<Response>> {
        let Some((repository, build_id, wanted)) = parse(url_path) else { return Ok(None) };
        // A mirror of another tool's repository has no state.
        let Some((settings, _)) = self.files.locate(&format!("{repository}/{SETTINGS_PATH}")).await? else {
            return Ok(None);
        };
        let (folder, server) = (self.files.root.join(settings.trim_end_matches(SETTINGS_PATH)), self.clone());
        let (folder, candidates) = blocking(move || {
            let folder = fs_err::canonicalize(folder)?;
            server.candidates(&folder, &build_id, &wanted).map(|candidates| (folder, candidates))
        })
        .await?;
        if candidates.is_empty() {
            return Ok(None);
        }
        let permit = self.transfers.clone().acquire_owned().await;
        let ((size_sender, size), (sender, mut chunks)) = (oneshot::channel(), mpsc::channel(4));
        let runtime = Handle::current();
        let transfer = tokio::task::spawn_blocking(move || {
            let (_permit, mut size_sender) = (permit, Some(size_sender));
            Self::extract_from_any(&folder, &candidates, |size, file| {
                size_sender.take().and_then(|sender| sender.send(size).ok()).ok_or_else(Error::interrupted)?;
                send(file, &sender, &runtime)
            })
        });
        let Ok(size) = size.await else {
            return transfer.await.map_err(|error| Error::from_cause(&error))?.map(|()| None);
        };
        // If the transfer ends early, the body is shorter than its length says, which clients notice.
        let body = futures_util::stream::poll_fn(move |context| chunks.poll_recv(context));
        let headers = [
            (CONTENT_LENGTH, size.to_string()),
            (HeaderName::from_static("x-debuginfod-size"), size.to_string()),
            (CONTENT_TYPE, "application/octet-stream".into()),
            (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
            (CACHE_CONTROL, "public, max-age=86400".into()),
        ];
        Ok(Some((headers, Body::from_stream(body)).into_response()))
    }

    fn candidates(&self, folder: &Path, build_id: &str, wanted: &Wanted) -> Result<Vec<Candidate>> {
        let storage = Folder::new(folder);
        let Some(repository) = Repository::find(&storage, None)? else { return Ok(Vec::new()) };
        let mut indexes = self.indexes.lock().expect("no holder panics");
        let index = indexes.entry(folder.into()).or_default();
        index.refresh(&repository)?;
        Ok(index.candidates(build_id, wanted))
    }

    /// The first package that can be read decides, so a request for a file that is not there opens only one.
    fn extract_from_any(
        folder: &Path,
        candidates: &[Candidate],
        mut take: impl FnMut(u64, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let mut result = Ok(());
        for Candidate { package, format, paths } in candidates {
            let real = folder.join(package).canonicalize().ok().filter(|real| real.starts_with(folder));
            let (real, mut has_started) = (real.ok_or_else(|| Error::damage(format!("{package} is missing"))), false);
            let start = |size: u64, file: &mut dyn Read| {
                has_started = true;
                take(size, file)
            };
            result = real.and_then(|real| extract(&real, *format, paths, start)).map(drop);
            if result.is_ok() || has_started {
                break;
            }
        }
        result
    }
}

fn send(file: &mut dyn Read, sender: &mpsc::Sender<io::Result<Bytes>>, runtime: &Handle) -> Result<()> {
    loop {
        let mut chunk = Vec::with_capacity(CHUNK_SIZE as usize);
        if Read::take(&mut *file, CHUNK_SIZE).read_to_end(&mut chunk)? == 0 {
            return Ok(());
        }
        runtime.block_on(sender.send_timeout(Ok(chunk.into()), STALL)).map_err(|_| Error::interrupted())?;
    }
}
