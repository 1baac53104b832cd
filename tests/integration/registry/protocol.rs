//! `serve` and the manual's nginx, against the pull side of the OCI distribution spec.

use std::path::Path;

use serde_json::{Value, json};

use super::support::{built, copy, last_layer, manifest_file};
use crate::harness::web::{Answer, fetch};
use crate::harness::{Serving, require, tools, tree};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

fn json_of(answer: &Answer) -> Value {
    assert_eq!(answer.header("content-type"), "application/json", "{answer:?}");
    serde_json::from_slice(&answer.body).unwrap()
}

#[track_caller]
fn assert_error(answer: Answer, status: u16, code: &str) {
    assert_eq!((answer.status, &json_of(&answer)["errors"][0]["code"]), (status, &json!(code)));
    assert!(!answer.header("cache-control").contains("immutable"), "{answer:?}");
}

fn assert_is_a_registry(out: &Path, serving: &Serving) {
    let get = |path: &str, options: &[&str]| fetch(&format!("{}/v2/{path}", serving.url), options);
    let ping = get("", &[]);
    assert_eq!((ping.status, ping.header("docker-distribution-api-version")), (200, "registry/2.0"));

    let file = manifest_file(out, "7.14.0-gfx942");
    let (bytes, digest) = (fs_err::read(&file).unwrap(), format!("sha256:{}", tree::sha256(&file)));
    let by_digest = format!("stable/sdk/manifests/{digest}");
    for path in ["stable/sdk/manifests/7.14.0-gfx942", "snapshots/first/sdk/manifests/7.14-gfx942", &by_digest] {
        let (whole, head) = (get(path, &[]), get(path, &["--head"]));
        assert_eq!((whole.status, whole.header("content-type"), &whole.body), (200, MANIFEST, &bytes), "{path}");
        assert_eq!((head.header("content-type"), head.header("content-length")), (MANIFEST, &*bytes.len().to_string()));
        assert_eq!(whole.header("cache-control").contains("immutable"), path == by_digest, "{path}");
        assert_eq!(get(path, &["-H", &format!("If-None-Match: {}", whole.header("etag"))]).status, 304);
    }
    assert_eq!(get(&by_digest, &["--head"]).header("docker-content-digest"), digest);
    assert_eq!(get("stable/sdk/manifests/7.14-gfx942", &[]).body, get("stable/sdk/manifests/7.14.1-gfx942", &[]).body);

    let (digest, file) = last_layer(out, "7.14.0-gfx942");
    let (blob, bytes) = (format!("stable/sdk/blobs/{digest}"), fs_err::read(file).unwrap());
    let (whole, part) = (get(&blob, &[]), get(&blob, &["-r", "10-19"]));
    assert_eq!((whole.header("docker-content-digest"), &whole.body), (&*digest, &bytes));
    assert_eq!((part.status, &part.body[..]), (206, &bytes[10..20]));
    assert_eq!(get(&blob, &["--head"]).header("content-length"), bytes.len().to_string());
    assert_eq!(get(&blob, &["-r", "9999999-"]).status, 416);
    assert_eq!(json_of(&get("stable/sdk/tags/list", &[]))["tags"].as_array().unwrap().len(), 9);

    let absent = format!("sha256:{}", "0".repeat(64));
    assert_error(get("stable/sdk/manifests/latest", &[]), 404, "MANIFEST_UNKNOWN");
    assert_error(get(&format!("stable/sdk/manifests/{absent}"), &[]), 404, "MANIFEST_UNKNOWN");
    assert_error(get(&format!("stable/sdk/blobs/{absent}"), &[]), 404, "BLOB_UNKNOWN");
    assert_error(get("nightly/sdk/tags/list", &[]), 404, "NAME_UNKNOWN");
    for (method, path) in [("POST", "stable/sdk/blobs/uploads/"), ("PUT", &by_digest), ("DELETE", &blob)] {
        assert_error(get(path, &["-X", method]), 405, "UNSUPPORTED");
    }
    let unsigned = fetch(&format!("{}/extensions/v2/stable/sdk/signatures/{absent}", serving.url), &[]);
    assert_eq!((unsigned.status, json_of(&unsigned)), (200, json!({ "signatures": [] })));
}

fn assert_nothing_leaks(start: fn(&Path) -> Serving) {
    let (site, hex) = (copy(), "1".repeat(64));
    let manifest = fs_err::read(manifest_file(&site.out(), "7.14.0-gfx942")).unwrap();
    for path in ["oci/sdk/manifests/1", "repo-out/.old/oci/sdk/manifests/1", "repo-out/stable/oci/sdk/manifests/.1"] {
        site.file(path, &manifest);
    }
    let signature = format!("sdk/signatures/sha256-{hex}.json");
    for link in ["sdk/manifests/link", &format!("blobs/sha256/{hex}"), &signature] {
        site.symlink(format!("repo-out/stable/oci/{link}"), site.path("oci/sdk/manifests/1"));
    }
    site.file(format!("repo-out/.old/oci/{signature}"), &manifest);
    let serving = start(&site.out());
    for path in [
        "v2/../sdk/manifests/1",
        "v2/%2e%2e/sdk/manifests/1",
        "v2/.old/sdk/manifests/1",
        "v2/stable/sdk/manifests/.1",
        "v2/stable/sdk/manifests/%252e1",
        "v2/stable/sdk/manifests/link",
        &format!("v2/stable/sdk/manifests/sha256:{hex}"),
        &format!("v2/stable/sdk/blobs/sha256:{hex}"),
        &format!("extensions/v2/stable/sdk/signatures/sha256:{hex}"),
        &format!("extensions/v2/.old/sdk/signatures/sha256:{hex}"),
    ] {
        assert!(fetch(&format!("{}/{path}", serving.url), &[]).body != manifest, "{path}");
    }
}

#[test]
fn serve_is_a_read_only_registry() {
    require!("curl");
    assert_is_a_registry(&built(), &Serving::start(&built()));
    assert_nothing_leaks(Serving::start);
}

#[test]
fn the_manuals_nginx_snippet_is_a_read_only_registry() {
    require!("curl", &tools::nginx());
    assert_is_a_registry(&built(), &Serving::nginx(&built()));
    assert_nothing_leaks(Serving::nginx);
}

#[test]
fn serve_pages_tags_gives_their_digests_and_tells_bad_requests_apart() {
    require!("curl");
    let serving = Serving::start(&built());
    let get = |path: &str| fetch(&format!("{}{path}", serving.url), &[]);
    let (mut next, mut pages) = (Some("/v2/stable/sdk/tags/list?n=4".to_owned()), Vec::new());
    while let Some(answer) = next.take().map(|path| get(&path)) {
        assert_eq!(json_of(&answer)["name"], "stable/sdk");
        pages.push(json_of(&answer)["tags"].as_array().unwrap().clone());
        next = answer.header("link").strip_suffix(">; rel=\"next\"").map(|link| link[1..].into());
    }
    assert_eq!(Vec::from_iter(pages.iter().map(Vec::len)), [4, 4, 1]);
    assert_eq!(json!(pages.concat()), json_of(&get("/v2/stable/sdk/tags/list"))["tags"]);
    let none = get("/v2/stable/sdk/tags/list?n=0");
    assert_eq!((&json_of(&none)["tags"], none.header("link")), (&json!([]), ""));

    let digest = format!("sha256:{}", tree::sha256(&manifest_file(&built(), "7.14-gfx90a")));
    assert_eq!(get("/v2/stable/sdk/manifests/7.14-gfx90a").header("docker-content-digest"), digest);
    let (layer, _) = last_layer(&built(), "7.14-gfx90a");
    assert_error(get(&format!("/v2/stable/sdk/manifests/{layer}")), 404, "MANIFEST_UNKNOWN");
    assert_error(get("/v2/stable/other/manifests/7.14-gfx90a"), 404, "NAME_UNKNOWN");
    assert_error(get("/v2/sdk/manifests/7.14-gfx90a"), 404, "NAME_UNKNOWN");
    assert_error(get("/v2/Stable/sdk/tags/list"), 400, "NAME_INVALID");
    assert_error(get("/v2/stable/sdk/blobs/sha256:abc"), 400, "DIGEST_INVALID");
    assert_error(get("/v2/stable/sdk/tags/list?n=-1"), 400, "UNSUPPORTED");
    assert_error(get("/v2/_catalog"), 404, "UNSUPPORTED");
}

#[test]
fn a_file_below_v2_is_still_served() {
    let repo = copy();
    repo.file("repo-out/v2/el9/notes.txt", "a file");
    let serving = Serving::start(&repo.out());
    assert_eq!(fetch(&format!("{}/v2/el9/notes.txt", serving.url), &[]).body, b"a file");
    assert_is_a_registry(&repo.out(), &serving);
}

#[test]
fn a_snapshot_with_images_needs_a_name_that_clients_can_pull() {
    let repo = copy();
    repo.untouched_by(|| repo.rockpkg("repo snapshot RC1").exits(2).says("lower-case"));
}
