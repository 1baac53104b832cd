//! Images in an S3 bucket.

use std::collections::BTreeSet;

use super::support::{blobs, night, parts, stored_tags, tags_of, two_nights};
use crate::harness::s3::Bucket;
use crate::harness::web::fetch;
use crate::harness::{Execute, Request};
use crate::s3::support::{bucket, on_bucket, push, verify, writes};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

fn in_folder(bucket: &Bucket, folder: &str) -> BTreeSet<String> {
    bucket.paths().iter().filter_map(|path| path.strip_prefix(folder)).map(String::from).collect()
}

fn of_images(requests: Vec<Request>) -> Vec<Request> {
    requests.into_iter().filter(|request| request.path.contains("/oci/")).collect()
}

#[test]
fn a_push_sends_layers_then_manifests_then_tags_each_with_its_headers() {
    let (bucket, repo) = (bucket!(), two_nights());
    let tags = stored_tags(&repo.out(), "nightly");
    push(&repo, &bucket).run().ok();
    let mut stages = Vec::new();
    for Request { path, .. } in of_images(writes(&bucket)) {
        let (folder, name) = path.rsplit_once('/').unwrap();
        let (stage, content_type) = match folder.rsplit('/').next().unwrap() {
            "sha256" if tags.values().any(|digest| digest == name) => (1, MANIFEST),
            "sha256" => (0, "application/octet-stream"),
            "signatures" => (2, "application/json"),
            "manifests" => (3, MANIFEST),
            "tags" => (4, "application/json"),
            _ => (5, "text/plain; charset=utf-8"),
        };
        let answer = fetch(&format!("{}/{path}", bucket.url()), &[]);
        assert_eq!(answer.header("content-type"), content_type, "{path}");
        assert!(answer.header("cache-control").contains(if stage < 2 { "immutable" } else { "max-age=0" }), "{path}");
        stages.push(stage);
    }
    assert!(stages.is_sorted() && stages.contains(&5), "{stages:?}");
    verify(&bucket);

    repo.rockpkg("repo rollback --channel nightly").ok();
    push(&repo, &bucket).run().ok();
    assert_eq!(in_folder(&bucket, "nightly/oci/sdk/manifests/"), tags_of(&["7.14", "7.14.0a20260101"]));
    assert_eq!(in_folder(&bucket, "nightly/oci/blobs/sha256/"), blobs(&repo.out(), "nightly"));
    verify(&bucket);
}

#[test]
fn in_a_bucket_each_night_costs_the_same_writes_and_no_blob_is_uploaded_twice() {
    let (bucket, repo) = (bucket!(), two_nights());
    let run = |words: &str| on_bucket(&repo, &bucket, words).run();
    let [_, second, third] = [1, 2, 3].map(|day| {
        run(&night(&repo, day)).ok();
        of_images(writes(&bucket))
    });
    assert_eq!(second.len(), third.len());
    assert!(third.iter().all(|request| !request.path.contains("20260101") && !request.path.contains("20260102")));

    run("build --channel staging").ok();
    let layers = parts(&repo.out().join("nightly/oci/sdk/manifests/7.14-multiarch")).split_off(2);
    let sent = writes(&bucket);
    for layer in &layers {
        let request = sent.iter().find(|request| request.path == format!("staging/oci/blobs/sha256/{layer}"));
        assert!(request.unwrap().headers.contains_key("x-amz-copy-source"));
    }

    run("repo prune --channel nightly --keep 1 --grace 0").ok();
    assert_eq!(in_folder(&bucket, "nightly/oci/sdk/manifests/"), tags_of(&["7.14", "7.14.0a20260103"]));
    let damaged = [format!("nightly/oci/blobs/sha256/{}", layers[0]), "nightly/oci/sdk/manifests/7.14-gfx942".into()];
    damaged.iter().for_each(|path| bucket.put(path, b"changed"));
    run("verify").exits(1).says(&damaged[0]).says(&damaged[1]);
    run("verify --repair").ok();
}
