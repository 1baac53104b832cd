//! The HTTP headers for each file of a repository.

use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE as MANIFEST_TYPE;

use crate::model::path;

const PACKAGE_ENDINGS: [&str; 8] =
    [".deb", ".rpm", ".tar.gz", ".tar.zst", ".whl", ".whl.metadata", ".spdx.json", ".intoto.jsonl"];

/// Whether the path's content never changes: it is a package, or an index or blob named by its digest.
pub fn is_immutable(file: &str) -> bool {
    let name = path::name(file);
    let starts_with_digest = name.get(..64).is_some_and(|start| start.chars().all(|c| c.is_ascii_hexdigit()));
    starts_with_digest || is_package(file)
}

pub fn is_package(file: &str) -> bool {
    // Some of a mirrored suite's indexes are tarballs.
    PACKAGE_ENDINGS.iter().any(|ending| file.ends_with(ending)) && !file.contains("/dep11/")
}

pub fn cache_control(file: &str) -> &'static str {
    if is_immutable(file) { "public, max-age=31536000, immutable" } else { "public, max-age=0, must-revalidate" }
}

pub fn content_type(file: &str) -> &'static str {
    match *file.rsplitn(5, '/').collect::<Vec<_>>() {
        [_, "manifests", _, "oci", ..] => return MANIFEST_TYPE,
        ["list", "tags", _, "oci", ..] => return "application/json",
        _ => {}
    }
    match path::name(file).rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "json" => "application/json",
        "xml" => "application/xml",
        "asc" | "key" | "repo" | "sources" | "InRelease" | "Release" | "SHA256SUMS" | "CHECKSUMS" | "md" | "py"
        | "yaml" => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    }
}

/// Like `content_type`, but also tells an image's manifest from the other blobs, whose names look the same.
pub fn content_type_of(file: &str, bytes: &[u8]) -> &'static str {
    let is_manifest = path::folder(file).ends_with("/oci/blobs/sha256")
        && serde_json::from_slice::<serde_json::Value>(bytes).is_ok_and(|json| json["mediaType"] == MANIFEST_TYPE);
    if is_manifest { MANIFEST_TYPE } else { content_type(file) }
}
