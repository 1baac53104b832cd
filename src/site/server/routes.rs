//! Decides what answers a request: debuginfod, a file, the registry, or the server's own health and metrics.

use std::path::Path;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HOST, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::Mutex;

use super::log::Log;
use super::metrics::{self, Traffic};
use super::status::{self, Statuses};
use crate::model::{Error, Result, wording};
use crate::site::debuginfod::Debuginfod;
use crate::site::public_files::{PublicFiles, blocking, unless_absent};
use crate::site::registry;
use crate::store::headers;

pub struct Routes {
    files: PublicFiles,
    base_url: Option<String>,
    debuginfod: Arc<Debuginfod>,
    traffic: Arc<Traffic>,
    statuses: Arc<Mutex<Statuses>>,
    warnings: Log,
}

fn uncached(status: StatusCode, text: &'static str) -> Response {
    (status, [(CACHE_CONTROL, "no-store")], text).into_response()
}

impl Routes {
    pub fn new(files: PublicFiles, base_url: Option<String>, traffic: Arc<Traffic>, warnings: Log) -> Self {
        Self {
            debuginfod: Debuginfod::new(files.clone()),
            files,
            base_url,
            traffic,
            statuses: Arc::default(),
            warnings,
        }
    }

    pub async fn answer(&self, request: Request) -> Response {
        match self.route(request).await {
            Ok(response) => response.unwrap_or_else(|| uncached(StatusCode::NOT_FOUND, "not found\n")),
            Err(error) => {
                self.warnings.write(format!("warning: {}", wording::one_line(&error.message)));
                let text = "this cannot be read now; the server's log says why\n";
                ([(RETRY_AFTER, "5")], uncached(StatusCode::SERVICE_UNAVAILABLE, text)).into_response()
            }
        }
    }

    async fn route(&self, request: Request) -> Result<Option<Response>> {
        let is_read = [Method::GET, Method::HEAD].contains(request.method());
        let url_path = request.uri().path().to_owned();
        if is_read && let Some(response) = self.debuginfod.respond(&url_path).await? {
            return Ok(Some(response));
        }
        // A mirror of another tool's repository may have a folder `v2` or a file `metrics`, so files come first.
        let Some((path, file)) = self.files.locate(&url_path).await? else {
            return Ok(Some(match url_path.as_str() {
                "/healthz" | "/metrics" if !is_read => {
                    (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, HEAD")]).into_response()
                }
                "/healthz" => self.health().await?,
                "/metrics" => self.metrics().await?,
                _ if registry::is_for_us(&url_path) => {
                    registry::respond(&self.files, self.base_url.as_deref(), request).await?
                }
                _ => return Ok(None),
            }));
        };
        let config = self.client_config(&path, &file, request.headers().get(HOST)).await?;
        let response = match config.filter(|_| is_read) {
            Some(text) => Some(text.into_response()),
            None => self.files.send(request).await?,
        };
        Ok(response.map(|mut response| {
            if response.status().is_success() || response.status() == StatusCode::NOT_MODIFIED {
                let fields = [
                    (CACHE_CONTROL, headers::cache_control(&path)),
                    (CONTENT_TYPE, headers::content_type(&path)),
                    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                ];
                response.headers_mut().extend(fields.map(|(name, value)| (name, HeaderValue::from_static(value))));
            }
            response
        }))
    }

    /// An old or damaged repository is left to the metrics, since a restart would not mend it.
    async fn health(&self) -> Result<Response> {
        let files = self.files.clone();
        match blocking(move || files.repositories()).await?.is_empty() {
            true => Err(Error::job(format!("{} holds no repository any more", self.files.root.display()))),
            false => Ok(uncached(StatusCode::OK, "ok\n")),
        }
    }

    async fn metrics(&self) -> Result<Response> {
        let (files, traffic) = (self.files.clone(), self.traffic.clone());
        let mut statuses = self.statuses.clone().lock_owned().await;
        let render = move || status::refresh(&mut statuses, &files).map(|()| metrics::render(&traffic, &statuses));
        let fields = [(CONTENT_TYPE, metrics::CONTENT_TYPE), (CACHE_CONTROL, "no-store")];
        Ok((fields, blocking(render).await?).into_response())
    }

    /// A `.sources` or `.repo` file with this server's address in place of a `file://` one, which is no use to its client.
    async fn client_config(&self, path: &str, file: &Path, host: Option<&HeaderValue>) -> Result<Option<String>> {
        let is_config = |(_, name): &(&str, &str)| name.ends_with(".sources") || name.ends_with(".repo");
        let Some((subrepo, _)) = path.rsplit_once('/').filter(is_config) else { return Ok(None) };
        let file = file.to_owned();
        let bytes = blocking(move || Ok(unless_absent(fs_err::read(file))?)).await?;
        let rewritten = || {
            let text = String::from_utf8(bytes?).ok()?;
            let url = text.lines().find_map(|line| line.strip_prefix("URIs: ").or(line.strip_prefix("baseurl=")))?;
            let (written, _) = url.rsplit_once(&format!("/{subrepo}"))?;
            let own = || {
                Some(format!("http://{}", host?.to_str().ok()?.parse::<Authority>().ok()?))
                    .filter(|_| written.starts_with("file:"))
            };
            Some(text.replace(written, &self.base_url.clone().or_else(own)?))
        };
        Ok(rewritten())
    }
}
