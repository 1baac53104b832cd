//! The pull side of the OCI distribution spec, and the signatures extension of containers/image, over a
//! repository's files. The nginx example in `docs/serving.md` maps the same addresses.

use axum::extract::Request;
use axum::http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LINK, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::public_files::{PublicFiles, blocking, unless_absent};
use crate::model::limits::Limit;
use crate::model::{Digest, Error, image_prefix, is_image_path, limits, path, unless_damaged};
use crate::repo::{Publication, Repository, blob_path};
use crate::store::{Folder, headers};
use crate::workspace::IMAGE_SUBREPO;

const CONTENT_DIGEST: HeaderName = HeaderName::from_static("docker-content-digest");

/// A status, one of the spec's error codes, and a message.
type Refusal = (StatusCode, &'static str, &'static str);

enum Failure {
    Refused(Refusal),
    Unreadable(Error),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreadable(error)
    }
}

const READ_ONLY: Refusal = (StatusCode::METHOD_NOT_ALLOWED, "UNSUPPORTED", "this registry is read-only");
const NO_ENDPOINT: Refusal = (StatusCode::NOT_FOUND, "UNSUPPORTED", "this registry has no such endpoint");
const NO_IMAGE: Refusal =
    (StatusCode::NOT_FOUND, "NAME_UNKNOWN", "no such image; names are CHANNEL/IMAGE or snapshots/NAME/IMAGE");
const NO_MANIFEST: Refusal = (StatusCode::NOT_FOUND, "MANIFEST_UNKNOWN", "the image has no such tag or digest");
const NO_BLOB: Refusal = (StatusCode::NOT_FOUND, "BLOB_UNKNOWN", "no such blob");
const BAD_NAME: Refusal = (StatusCode::BAD_REQUEST, "NAME_INVALID", "this cannot be the name of an image");
const BAD_DIGEST: Refusal = (StatusCode::BAD_REQUEST, "DIGEST_INVALID", "a digest is sha256: and 64 hex digits");
const BAD_COUNT: Refusal = (StatusCode::BAD_REQUEST, "UNSUPPORTED", "n must be a number of tags");

pub fn is_for_us(url_path: &str) -> bool {
    url_path == "/v2" || url_path.starts_with("/v2/") || url_path.starts_with("/extensions/v2/")
}

pub async fn respond(files: &PublicFiles, base_url: Option<&str>, request: Request) -> Result<Response, Error> {
    let mut response = match route(files, base_url, request).await {
        Ok(response) => response,
        Err(Failure::Refused((status, code, message))) => {
            let body = json_response(&json!({ "errors": [{ "code": code, "message": message }] }));
            (status, [(CACHE_CONTROL, "no-store"), (ALLOW, "GET, HEAD")], body).into_response()
        }
        Err(Failure::Unreadable(error)) => return Err(error),
    };
    let fields = response.headers_mut();
    fields.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static(headers::cache_control("")));
    fields.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    fields.insert("docker-distribution-api-version", HeaderValue::from_static("registry/2.0"));
    fields.insert("x-registry-supports-signatures", HeaderValue::from_static("1"));
    Ok(response)
}

fn json_response(value: &Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}

async fn route(files: &PublicFiles, base_url: Option<&str>, request: Request) -> Result<Response, Failure> {
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return Err(READ_ONLY.into());
    }
    let url_path = percent_decode_str(request.uri().path()).decode_utf8_lossy().into_owned();
    let (api, rest) = url_path.split_once("/v2").ok_or(NO_ENDPOINT)?;
    if rest.len() <= 1 {
        return Ok(json_response(&json!({})));
    }
    let [reference, kind, name] = rest[1..].rsplitn(3, '/').collect::<Vec<_>>()[..] else {
        return Err(NO_ENDPOINT.into());
    };
    let image = || Image::named(files, base_url, name);
    match (api, kind, reference) {
        ("", "manifests", _) => image()?.manifest(reference, request.headers()).await,
        ("", "blobs", _) => image()?.blob(parse_digest(reference)?, request).await,
        ("", "tags", "list") => image()?.tags(request.uri().query().unwrap_or_default()).await,
        ("/extensions", "signatures", _) => image()?.signatures(parse_digest(reference)?).await,
        _ => Err(NO_ENDPOINT.into()),
    }
}

fn parse_digest(text: &str) -> Result<Digest, Refusal> {
    let digest = text.strip_prefix("sha256:").and_then(|hex| hex.parse::<Digest>().ok());
    digest.filter(|digest| text.ends_with(&digest.to_string())).ok_or(BAD_DIGEST)
}

fn is_tag(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

struct Image<'a> {
    files: &'a PublicFiles,
    /// As the client gave it.
    name: &'a str,
    /// The subrepo's folder, and the image's own inside it.
    subrepo: String,
    folder: String,
}

impl<'a> Image<'a> {
    /// The name may start with the base URL's path, which a proxy takes off every other address, and with the subfolder
    /// of a mirror.
    fn named(files: &'a PublicFiles, base_url: Option<&str>, name: &'a str) -> Result<Self, Failure> {
        let (above, image) = is_image_path(name).then_some(name).ok_or(BAD_NAME)?.rsplit_once('/').ok_or(NO_IMAGE)?;
        let remembered = || unless_damaged(Repository::site_settings(&Folder::new(&files.root)));
        let is_publication = |folder: &str| folder.parse::<Publication>().is_ok();
        let prefix = match base_url {
            _ if is_publication(above) => None,
            Some(url) => Some(image_prefix(url)),
            None => remembered()?.and_then(|site| site.base_url).map(|url| image_prefix(&url)),
        };
        let folder = prefix.and_then(|prefix| path::below(above, prefix.split_once('/')?.1)).unwrap_or(above);
        if !is_publication(folder) && !folder.match_indices('/').any(|(at, _)| is_publication(&folder[at + 1..])) {
            return Err(NO_IMAGE.into());
        }
        let subrepo = path::join(folder, IMAGE_SUBREPO);
        Ok(Self { files, name, folder: format!("{subrepo}/{image}"), subrepo })
    }

    fn blob_path(&self, digest: Digest) -> String {
        format!("{}/{}", self.subrepo, blob_path(digest))
    }

    async fn read(&self, path: &str, limit: &Limit) -> Result<Option<Vec<u8>>, Error> {
        let (Some((_, file)), most) = (self.files.locate(path).await?, limit.max) else { return Ok(None) };
        let read = move || (fs_err::metadata(&file)?.len() <= most).then(|| fs_err::read(&file)).transpose();
        blocking(move || Ok(unless_absent(read())?.flatten())).await
    }

    async fn manifest(&self, reference: &str, asked: &HeaderMap) -> Result<Response, Failure> {
        let path = match reference.contains(':') {
            true => self.blob_path(parse_digest(reference)?),
            false => is_tag(reference).then(|| format!("{}/manifests/{reference}", self.folder)).ok_or(NO_MANIFEST)?,
        };
        // Layers and configurations lie among the manifests.
        let is_manifest = |bytes: &Vec<u8>| serde_json::from_slice::<OciImageManifest>(bytes).is_ok();
        let Some(bytes) = self.read(&path, &limits::IMAGE_MANIFEST).await?.filter(is_manifest) else {
            let has_image = self.files.locate(&format!("{}/tags/list", self.folder)).await?.is_some();
            return Err(Failure::Refused(if has_image { NO_MANIFEST } else { NO_IMAGE }));
        };
        let digest = format!("sha256:{}", Digest::of(&bytes));
        let etag = format!("\"{digest}\"");
        let is_known =
            asked.get_all(IF_NONE_MATCH).iter().any(|list| list.to_str().is_ok_and(|list| list.contains(&etag)));
        let fields = [
            (CONTENT_TYPE, OCI_IMAGE_MEDIA_TYPE),
            (CONTENT_DIGEST, &digest),
            (ETAG, &etag),
            (CACHE_CONTROL, headers::cache_control(&path)),
        ];
        Ok(if is_known { (StatusCode::NOT_MODIFIED, fields).into_response() } else { (fields, bytes).into_response() })
    }

    /// The image need not be there, so that a pull under way outlasts its removal.
    async fn blob(&self, digest: Digest, mut request: Request) -> Result<Response, Failure> {
        let (path, _) = self.files.locate(&self.blob_path(digest)).await?.ok_or(NO_BLOB)?;
        *request.uri_mut() = format!("/{path}").parse().map_err(|_| NO_BLOB)?;
        let response = self.files.send(request).await?.ok_or(NO_BLOB)?;
        if response.status().is_client_error() {
            return Ok(response);
        }
        let fields = [(CONTENT_DIGEST, &*format!("sha256:{digest}")), (CACHE_CONTROL, headers::cache_control(&path))];
        Ok((fields, response).into_response())
    }

    async fn tags(&self, query: &str) -> Result<Response, Failure> {
        let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let count = parameter("n").map_or(Ok(usize::MAX), |count| count.parse().map_err(|_| BAD_COUNT))?;
        let last = percent_decode_str(parameter("last").unwrap_or_default()).decode_utf8_lossy();
        let stored = self.read(&format!("{}/tags/list", self.folder), &limits::RELEASE_FILE).await?.ok_or(NO_IMAGE)?;
        let stored: Value = serde_json::from_slice(&stored).map_err(|_| NO_IMAGE)?;
        let all = stored["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut tags: Vec<&str> = all.filter(|tag| is_tag(tag) && **tag > *last).collect();
        tags.sort_unstable();
        let page = &tags[..count.min(tags.len())];
        let next = page.last().filter(|_| page.len() < tags.len());
        let link =
            next.map(|last| [(LINK, format!("</v2/{}/tags/list?n={count}&last={last}>; rel=\"next\"", self.name))]);
        Ok((link, json_response(&json!({ "name": self.name, "tags": page }))).into_response())
    }

    /// Clients give up on an error here even if their policy asks for no signature.
    async fn signatures(&self, digest: Digest) -> Result<Response, Failure> {
        Ok(
            match self.read(&format!("{}/signatures/sha256-{digest}.json", self.folder), &limits::RELEASE_FILE).await? {
                Some(bytes) => ([(CONTENT_TYPE, "application/json")], bytes).into_response(),
                None => json_response(&json!({ "signatures": [] })),
            },
        )
    }
}
