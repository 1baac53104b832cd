//! The server with too many clients, with clients that do nothing, and with files that it cannot read.

use std::io::Write;
use std::time::Duration;

use super::support::{Connection, LARGE, get, metrics, serve, serve_command, site};
use crate::harness::{Execute, Serving, require, tree, wait_until};
use crate::registry::support::{copy, last_layer, manifest_file};

#[test]
fn with_256_descriptors_each_of_200_downloads_gets_its_turn() {
    require!("prlimit");
    let site = site();
    let serving = serve(&site, "prlimit --nofile=256", "--access-log log --idle-timeout 1h");
    let mut clients = Vec::from_iter((0..200).map(|_| Connection::to(&serving)));
    for client in &mut clients {
        client.ask("/large");
    }
    // None has read anything, so every download that began still has its file open.
    let descriptors = format!("/proc/{}/fd", serving.process.id());
    wait_until("the descriptors are in use", || fs_err::read_dir(&descriptors).unwrap().count() > 200);
    for mut client in clients {
        assert_eq!(client.head(), (200, LARGE));
    }

    // Each keeps its connection, for which the next ones do not wait an hour.
    let mut clients = Vec::from_iter((0..200).map(|_| Connection::to(&serving)));
    for client in &mut clients {
        client.ask("/small");
    }
    for client in &mut clients {
        assert_eq!(client.answer(), (200, "hello".into()));
    }
}

#[test]
fn a_low_soft_limit_on_descriptors_is_raised() {
    require!("prlimit");
    let site = site();
    assert!(metrics(&serve(&site, "prlimit --nofile=64:1024", "--access-log log"))["http_max_connections"] > 400.0);
}

#[test]
fn clients_that_do_nothing_are_dropped_and_a_slow_reader_is_not() {
    let site = site();
    serve_command(&site, "", "--idle-timeout 0").run().exits(2).says("at least 1s");
    let serving = serve(&site, "", "--access-log log --idle-timeout 4s");
    let [mut silent, mut idle, mut trickling, mut stalled, mut slow] = [(); 5].map(|()| Connection::to(&serving));
    assert_eq!(idle.ask("/small").answer().0, 200);
    trickling.send("GET /small HTTP/1.1\r\nX: ");
    for client in [&mut stalled, &mut slow] {
        assert_eq!(client.ask("/large").head(), (200, LARGE));
    }

    let mut read = 0;
    wait_until("the stalled download is logged and the endless head is refused", || {
        read += slow.skip(64 << 10);
        std::thread::sleep(Duration::from_millis(100));
        trickling.0.get_mut().write_all(b"x").is_err() && site.read("log").contains("/large")
    });
    assert_eq!(read + slow.skip(LARGE - read), LARGE);
    assert!(stalled.skip(LARGE) < LARGE);
    assert_eq!((silent.skip(1), idle.skip(1)), (0, 0));
}

/// `-D` keeps the server our own child, so that it is stopped.
const STRACE: &str = "strace -D -f -qq -o trace";

/// Without it, each body on a kept connection waits for the client's delayed ACK of the head.
#[test]
fn small_writes_are_sent_at_once() {
    require!("strace");
    let site = site();
    let serving = serve(&site, &format!("{STRACE} -e trace=setsockopt"), "--access-log log");
    let mut client = Connection::to(&serving);
    assert_eq!([(); 2].map(|()| client.ask("/small").answer().0), [200; 2]);
    wait_until("the option is set", || site.read("trace").contains("TCP_NODELAY, [1], 4) = 0"));
}

#[test]
fn a_file_that_cannot_be_read_is_never_called_missing() {
    require!("strace");
    let repo = copy();
    repo.file("repo-out/stable/a.repo", "baseurl=file:///srv/stable\n").symlink("repo-out/loop", "loop");
    let (manifest, (digest, layer)) =
        (manifest_file(&repo.out(), "7.14-gfx942"), last_layer(&repo.out(), "7.14-gfx942"));
    let signatures = tree::find(&repo.out().join("stable"), "sha256-*.json").remove(0);
    let signed = signatures.file_stem().unwrap().to_str().unwrap().replace('-', ":");
    let cases = [
        (repo.out().join("key.asc"), "/key.asc".to_owned()),
        (repo.out().join("stable/a.repo"), "/stable/a.repo".into()),
        (manifest, "/v2/stable/sdk/manifests/7.14-gfx942".into()),
        (layer, format!("/v2/stable/sdk/blobs/{digest}")),
        (repo.out().join("stable/oci/sdk/tags/list"), "/v2/stable/sdk/tags/list".into()),
        (signatures, format!("/extensions/v2/stable/sdk/signatures/{signed}")),
    ];
    let files = String::from_iter(cases.iter().map(|(file, _)| format!(" -P {}", file.display())));
    let head = repo.out().join("stable/state/head");
    let failing = |calls: &str, error: &str| -> Serving {
        let strace = format!("{STRACE} {files} -P {} -e inject={calls}:error={error}", head.display());
        serve(&repo, &strace, "2>stderr")
    };
    for (calls, error) in [("openat", "EMFILE"), ("openat", "EACCES"), ("%%stat", "EIO")] {
        let serving = failing(calls, error);
        for (_, path) in &cases {
            assert_eq!(get(&serving, path).0, 503, "{error}: {path}");
        }
        if calls == "openat" {
            assert_eq!(get(&serving, "/buildid/00/debuginfo").0, 503);
        }
        wait_until("the cause is logged", || repo.read("stderr").contains("(os error"));
        for absent in ["/absent", "/index.html/x", "/loop", "/a%00", &format!("/{}", "x".repeat(300))] {
            assert_eq!(get(&serving, absent).0, 404, "{absent}");
        }
    }
}
