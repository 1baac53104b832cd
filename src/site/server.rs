//! Serves a repository's folder over HTTP, and nothing outside it.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::future::select;
use tokio::signal::unix::{SignalKind, signal};

use super::debuginfod::Debuginfod;
use super::public_files::PublicFiles;
use super::registry;
use crate::model::{Error, Result};
use crate::repo::Repository;
use crate::store::{Storage, headers};

/// How long downloads that are under way may go on after we are told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

struct ServerState {
    files: PublicFiles,
    base_url: Option<String>,
    debuginfod: Arc<Debuginfod>,
}

/// Returns once it is told to stop by SIGINT or SIGTERM.
pub fn serve(
    root: &Path,
    address: SocketAddr,
    base_url: Option<String>,
    on_ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let root = fs_err::canonicalize(root)?;
    let state = Arc::new(ServerState { debuginfod: Debuginfod::new(&root), files: PublicFiles { root }, base_url });
    let stop_signal = || {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok::<_, Error>(async move { drop(select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await) })
    };
    tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind(address).await.map_err(|error| {
            Error::job(format!("cannot listen on {address}: {error}"))
                .help("pick another with `--port`; 0 takes any free one")
        })?;
        let (stop, stop_too) = (stop_signal()?, stop_signal()?);
        on_ready(listener.local_addr()?)?;
        let server =
            axum::serve(listener, Router::new().fallback(answer).with_state(state)).with_graceful_shutdown(stop);
        let deadline = async {
            stop_too.await;
            tokio::time::sleep(SHUTDOWN_GRACE).await;
            Ok(())
        };
        Ok(select(Box::pin(server.into_future()), Box::pin(deadline)).await.factor_first().0?)
    })
}

async fn answer(State(state): State<Arc<ServerState>>, request: Request) -> Response {
    let not_found = || (StatusCode::NOT_FOUND, [(CACHE_CONTROL, "no-store")], "not found\n").into_response();
    let (is_read, url_path) = ([Method::GET, Method::HEAD].contains(request.method()), request.uri().path().to_owned());
    if is_read && let Some(response) = state.debuginfod.respond(&url_path).await {
        return response;
    }
    // A mirror of another tool's repository may have a folder `v2`, so files come first.
    let (path, file) = match state.files.locate(&url_path).await {
        Some(found) => found,
        None if registry::is_for_us(&url_path) => {
            return registry::respond(&state.files, state.base_url.as_deref(), request).await;
        }
        None => return not_found(),
    };
    let mut response = match state.client_config(&path, &file, request.headers().get(HOST)).await.filter(|_| is_read) {
        Some(text) => text.into_response(),
        None => state.files.send(request).await.unwrap_or_else(not_found),
    };
    if response.status().is_success() || response.status() == StatusCode::NOT_MODIFIED {
        let fields = [
            (CACHE_CONTROL, headers::cache_control(&path)),
            (CONTENT_TYPE, headers::content_type(&path)),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        response.headers_mut().extend(fields.map(|(name, value)| (name, HeaderValue::from_static(value))));
    }
    response
}

impl ServerState {
    /// A `.sources` or `.repo` file with this server's address in place of a `file://` one, which is no use to its client.
    async fn client_config(&self, path: &str, file: &Path, host: Option<&HeaderValue>) -> Option<String> {
        let (subrepo, _) =
            path.rsplit_once('/').filter(|(_, name)| name.ends_with(".sources") || name.ends_with(".repo"))?;
        let text = tokio::fs::read_to_string(file).await.ok()?;
        let url = text.lines().find_map(|line| line.strip_prefix("URIs: ").or(line.strip_prefix("baseurl=")))?;
        let (written, _) = url.rsplit_once(&format!("/{subrepo}"))?;
        let own = || {
            Some(format!("http://{}", host?.to_str().ok()?.parse::<Authority>().ok()?))
                .filter(|_| written.starts_with("file:"))
        };
        Some(text.replace(written, &self.base_url.clone().or_else(own)?))
    }
}

/// The folder of a repository that may be served.
pub fn root_of(storage: &dyn Storage) -> Result<PathBuf> {
    let root = storage
        .local_path("")
        .ok_or_else(|| Error::input("only a folder can be served").help("a bucket serves itself"))?;
    // A mistake in `--out` must not put a workspace or a home folder on the web.
    if !["state/repository", ".mirror.json"].iter().any(|sign| root.join(sign).exists()) {
        return Err(Repository::absent(storage));
    }
    Ok(root)
}
