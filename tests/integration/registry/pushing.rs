//! `repo push docker://`, judged by docker-registry's own log.

use std::io::Read;
use std::process::Command;

use super::support::{built, copy, last_layer, manifest_file, push, push_command, workspace};
use crate::harness::web::fetch;
use crate::harness::{
    Execute, Registry, Reply, Repo, Server, Serving, require, reserve_ports, rockpkg, s3, scratch, tree,
};

/// The requests that change something.
fn writes(registry: &Registry) -> Vec<String> {
    // The log's line for a request comes after its answer.
    let mark = format!("/v2/?{}", registry.requests().len());
    fetch(&format!("http://{}{mark}", registry.host), &[]);
    while !registry.requests().iter().any(|request| request.contains(&mark)) {
        std::thread::yield_now();
    }
    registry.requests().into_iter().filter(|request| request.starts_with(['P', 'D'])).collect()
}

fn count(requests: &[String], text: &str) -> usize {
    requests.iter().filter(|request| request.contains(text)).count()
}

fn manifest(registry: &Registry, path: &str) -> Vec<u8> {
    let accept = ["-H", "Accept: application/vnd.oci.image.manifest.v1+json"];
    fetch(&format!("http://{}/v2/{path}", registry.host), &accept).body
}

#[test]
fn each_blob_is_sent_once_before_the_tags_and_a_second_push_sends_nothing() {
    require!("docker-registry", "curl");
    let (registry, out) = (Registry::open(), built());
    let to = format!("{}/hpc/rocm", registry.host);
    let planned = push(&out, &to, "--json --dry-run").ok().json();
    assert_eq!(writes(&registry), [""; 0]);

    let done = push(&out, &to, "--json").ok().json();
    for key in ["tags", "copied_files", "copied_bytes", "mounted_blobs"] {
        assert_eq!(planned[key], done[key], "{key}");
    }
    let (log, manifests) = (writes(&registry), 6);
    let blobs = tree::find(&out.join("stable/oci/blobs"), "*").len() - manifests;
    assert_eq!((count(&log, "digest=sha256"), &done["copied_files"]), (blobs, &blobs.into()), "{log:#?}");
    assert!(count(&log, "mount=") > 0 && done["mounted_blobs"] == count(&log, "mount="), "{log:#?}");
    let step = |request: &String| {
        ["/blobs/", "/manifests/7.14.", "/manifests/7.14-"].iter().position(|text| request.contains(text))
    };
    assert!(log.is_sorted_by_key(step) && count(&log, "/manifests/") == 9 + 6, "{log:#?}");
    for tag in ["7.14.0-gfx942", "7.14-multiarch"] {
        let pushed = manifest(&registry, &format!("hpc/rocm/stable/sdk/manifests/{tag}"));
        assert_eq!(pushed, fs_err::read(manifest_file(&out, tag)).unwrap());
    }

    push(&out, &to, "").ok().stdout_has("Pushed 0 tags").stdout_has("15 tags there already");
    assert_eq!(writes(&registry), log);
}

#[test]
fn one_channel_is_pushed_with_mounts_from_another_and_its_series_tag_follows_a_rollback() {
    require!("docker-registry", "curl");
    let (registry, repo) = (Registry::open(), copy());
    repo.rockpkg("repo promote stable staging --version 7.14.1").ok();
    let push = |channel: &str| push(&repo.out(), &registry.host, &format!("--json --channel {channel}")).ok();
    push("stable");
    assert_eq!(count(&writes(&registry), "/v2/stable/"), writes(&registry).len());
    push("staging")
        .json_is("/copied_files", 0)
        .json_is("/tags/0/name", format!("{}/staging/sdk:7.14.1-gfx90a", registry.host));

    repo.rockpkg("repo rollback").ok();
    assert_eq!(push("stable").json_is("/copied_files", 0).json()["tags"].as_array().unwrap().len(), 3);
    let [series, first] =
        ["7.14", "7.14.0"].map(|tag| manifest(&registry, &format!("stable/sdk/manifests/{tag}-gfx942")));
    assert_eq!(series, first);
}

#[test]
fn neither_a_damaged_blob_nor_other_content_for_a_version_is_pushed() {
    require!("docker-registry", "curl");
    let (registry, repo) = (Registry::open(), copy());
    let (digest, file) = last_layer(&repo.out(), "7.14.1-gfx942");
    tree::damage(&file);
    push(&repo.out(), &registry.host, "").exits(1).says("is damaged").says("verify --repair");
    let log = writes(&registry);
    let is_stored = |request: &String| request.contains(&digest["sha256:".len()..]) && request.ends_with(" 201");
    assert!(count(&log, "/manifests/") == 0 && !log.iter().any(is_stored), "{log:#?}");

    push(&built(), &registry.host, "").ok();
    let other = workspace();
    other.prebuilt("notes", &[("share/notes.txt", "notes")]);
    other.rockpkg("build").ok();
    let before = count(&writes(&registry), " 20");
    push(&other.out(), &registry.host, "").exits(2).says("stable/sdk:7.14.0-").says("never moves");
    assert_eq!(count(&writes(&registry), " 20"), before);
}

#[test]
fn a_large_layer_is_never_whole_in_memory() {
    require!("docker-registry", "/usr/bin/time");
    const SIZE: u64 = 48 << 20;
    let (registry, repo) = (Registry::open(), workspace());
    let mut noise = Vec::new();
    fs_err::File::open("/dev/urandom").unwrap().take(SIZE).read_to_end(&mut noise).unwrap();
    repo.prebuilt("noise", &[]).file("recipes/noise/share/noise", noise);
    repo.rockpkg("build").ok();
    let peak = |flags: &str| {
        let (push, mut timed) = (push_command(&repo.out(), &registry.host, flags), Command::new("/usr/bin/time"));
        timed.args(["-f", "%M", "-o"]).arg(repo.path("peak")).arg(push.get_program()).args(push.get_args());
        timed.envs(push.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(repo.root());
        assert!(timed.run().ok().json()["copied_bytes"].as_u64().unwrap() > SIZE);
        repo.read("peak").trim().parse::<u64>().unwrap() << 10
    };
    let [idle, busy] = ["--json --dry-run", "--json"].map(peak);
    assert!(busy < idle + SIZE / 2, "{busy} bytes, and {idle} for a dry run");
}

#[test]
fn a_destination_that_takes_no_push_is_named_with_the_mend() {
    require!("docker-registry");
    let out = built();
    let read_only = Registry::with(&[("REGISTRY_STORAGE_MAINTENANCE", "{readonly: {enabled: true}}")]);
    for host in [&read_only.host, Serving::start(&out).host()] {
        push(&out, &format!("{host}/copy"), "").exits(1).says("the registry is read-only");
    }
    let closed = format!("127.0.0.1:{}", reserve_ports(1));
    push(&out, &closed, "").exits(1).says("Connection refused").says("check the host and the port");

    let web_server = Server::start(scratch().path());
    let host = web_server.url().replace("http://", "");
    push(&out, &host, "--plain-http").exits(1).says("404").says("check the host and the path");
    web_server.on_request(|_| Reply::Status(503));
    push(&out, &host, "--plain-http").exits(1).says("503").says("run the same command again");

    for (destination, cause) in [
        ("", "is not a host"),
        ("127.0.0.1:port/rocm", "is not a host"),
        (&format!("{closed}/ROCm"), "lower-case"),
        (&format!("{closed}/rocm/sdk:7"), "with no tag"),
        (&format!("me:sesame@{closed}"), "podman login"),
    ] {
        push(&out, destination, "").exits(2).says(cause).never_says("sesame");
    }
    let folder = scratch();
    for destination in [format!("{closed}/rocm"), format!("http://{closed}"), format!("oci://{closed}")] {
        let mut push = rockpkg();
        push.args(["repo", "push", &destination, "--out"]).arg(&out).current_dir(folder.path());
        push.run().exits(2).says("docker://");
    }
    assert!(tree::find(folder.path(), "*").is_empty());
    push(&out, &closed, "--channel nightly").exits(2).says("nightly");
    push(&crate::mirror::support::built(), &closed, "").exits(2).says("has no container images");
    Repo::new().rockpkg("repo push copy --lookaside store").exits(2).says("for a registry");
}

#[test]
fn a_bucket_is_pushed_from_and_holds_the_signatures() {
    require!("docker-registry", "curl", &s3::server_program());
    let (registry, repo, bucket) = (Registry::open(), copy(), s3::Bucket::new());
    let (source, store) = (format!("{}/rocm", bucket.location()), format!("{}/signatures", bucket.location()));
    repo.command().envs(bucket.environment()).args(["repo", "push", &source]).run().ok();
    let mut command = push_command(source.as_ref(), &registry.host, &format!("--channel stable --lookaside {store}"));
    command.envs(bucket.environment()).run().ok().stdout_has("Pushed 9 tags and 12 signatures");
    let expected = fs_err::read(manifest_file(&repo.out(), "7.14-gfx942")).unwrap();
    assert_eq!(manifest(&registry, "stable/sdk/manifests/7.14-gfx942"), expected);
}
