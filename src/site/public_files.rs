//! The files of a folder that `serve` may give out.

use std::path::PathBuf;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{ETAG, IF_RANGE, LAST_MODIFIED, RANGE};
use axum::http::{HeaderValue, Uri};
use axum::response::Response;
use tower_http::services::ServeDir;

use crate::model::path;

pub struct PublicFiles {
    /// It has no link in its path.
    pub root: PathBuf,
}

impl PublicFiles {
    /// The path in the repository and the real file, unless it is hidden or a link leads out.
    pub async fn locate(&self, asked: &str) -> Option<(String, PathBuf)> {
        let mut path =
            percent_encoding::percent_decode_str(asked).decode_utf8().ok()?.trim_start_matches('/').to_owned();
        // apt asks a flat repository for `/./Release`.
        let is_hidden = |path: &str| path.split('/').any(|part| part.starts_with('.') && part != ".");
        if is_hidden(&path) {
            return None;
        }
        if tokio::fs::metadata(self.root.join(&path)).await.ok()?.is_dir() {
            path = path::join(path.trim_end_matches('/'), "index.html");
        }
        let file = tokio::fs::canonicalize(self.root.join(&path)).await.ok()?;
        let is_public = !is_hidden(file.strip_prefix(&self.root).ok()?.to_str()?);
        (is_public && tokio::fs::metadata(&file).await.ok()?.is_file()).then_some((path, file))
    }

    /// Whether the file is unchanged since a client got part of it. `ServeDir` would join parts of two versions.
    async fn still_has(&self, uri: &Uri, validator: &HeaderValue) -> bool {
        let Ok(probe) = axum::http::Request::head(uri).body(Body::empty()) else { return false };
        let found = ServeDir::new(&self.root).try_call(probe).await;
        found.is_ok_and(|found| [ETAG, LAST_MODIFIED].iter().any(|name| found.headers().get(name) == Some(validator)))
    }

    /// Answers a request for a file that `locate` has found, with ranges and conditions.
    pub async fn send(&self, mut request: Request) -> Option<Response> {
        if let Some(validator) = request.headers().get(IF_RANGE)
            && !self.still_has(request.uri(), validator).await
        {
            request.headers_mut().remove(RANGE);
        }
        Some(ServeDir::new(&self.root).try_call(request).await.ok()?.map(Body::new))
    }
}
