//! `rockpkg serve`, and what any server of a repository owes its clients. `exact` and `subsets` install from it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::Signal;

use super::support::built;
use crate::harness::web::fetch;
use crate::harness::{Execute, Serving, Workspace, require, sh, tree};

const RELEASE_FILE: &str = "stable/debian12/dists/stable/InRelease";
const PACKAGE: &str = "stable/debian12/pool/main/a/amdrocm-notes/amdrocm-notes_7.14.0-1_amd64.deb";

/// A copy of the built repository, with secrets in it and beside it, and links to those.
pub fn with_secrets() -> Workspace {
    let site = Workspace::empty();
    tree::copy(&built(), &site.out());
    for path in ["secret", "outside/secret", "repo-out-2/secret", "repo-out/.hidden", "repo-out/stable/.folder/secret"]
    {
        site.file(path, "classified");
    }
    site.symlink("repo-out/link", "../secret").symlink("repo-out/folder", "../outside");
    site.symlink("repo-out/sibling", "../repo-out-2/secret").symlink("repo-out/shown", ".hidden");
    site.symlink("repo-out/page/index.html", "../../secret");
    site
}

pub fn assert_nothing_leaks(site: &Workspace, url: &str) {
    let absolute = site.path("secret").display().to_string();
    let climbing = ["../secret", "%2e%2e/secret", "stable/..%2f..%2fsecret", &absolute, "key.asc%00"];
    let hidden = [".hidden", "%2ehidden", "stable/.folder/secret", ".lock", "stable/debian12/pool/"];
    for path in climbing.into_iter().chain(hidden).chain(["link", "folder/secret", "sibling", "shown", "page/"]) {
        let answer = fetch(&format!("{url}/{path}"), &[]);
        assert!((400..405).contains(&answer.status), "{path}: {answer:?}");
    }
    let release_file = format!("{url}/{RELEASE_FILE}");
    assert_eq!(["PUT", "DELETE"].map(|method| fetch(&release_file, &["-X", method]).status), [405; 2]);
}

pub fn assert_caches_are_told_right(site: &Workspace, url: &str) {
    let named_by_content = ["*.deb", "*.rpm", "*.tar.gz", "*primary.xml*", &"[0-9a-f]".repeat(64)];
    let changing = [
        "InRelease",
        "Release",
        "Packages.gz",
        "repomd.xml",
        "repomd.xml.asc",
        "key.asc",
        "head",
        "SHA256SUMS",
        "*.repo",
    ];
    for (patterns, wanted) in
        [(&named_by_content[..], "max-age=31536000, immutable"), (&changing, "max-age=0, must-revalidate")]
    {
        for pattern in patterns {
            let file = tree::find(&site.out(), pattern).remove(0);
            let answer =
                fetch(&format!("{url}/{}", file.strip_prefix(site.out()).unwrap().display()), &["--compressed"]);
            assert_eq!(
                (answer.status, answer.header("cache-control")),
                (200, &*format!("public, {wanted}")),
                "{pattern}"
            );
            assert_eq!(answer.header("content-encoding"), "", "{pattern}");
        }
    }
    let missing = fetch(&format!("{url}/stable/later.deb"), &[]);
    assert!(missing.status == 404 && !missing.header("cache-control").contains("immutable"), "{missing:?}");
}

pub fn assert_ranges_and_conditions_hold(site: &Workspace, url: &str) {
    let (package, bytes) = (format!("{url}/{PACKAGE}"), fs_err::read(site.out().join(PACKAGE)).unwrap());
    let part = fetch(&package, &["-r", "10-19"]);
    assert_eq!((part.status, part.header("content-range")), (206, &*format!("bytes 10-19/{}", bytes.len())));
    assert_eq!((&part.body[..], &fetch(&package, &["-r", "100-"]).body[..]), (&bytes[10..20], &bytes[100..]));
    assert_eq!(fetch(&package, &["-r", "9999999-"]).status, 416);
    assert_eq!(fetch(&package, &["--head"]).header("content-length"), bytes.len().to_string());

    let release_file = format!("{url}/{RELEASE_FILE}");
    let first = fetch(&release_file, &[]);
    let ask = |condition: &str, validator: &str, more: &[&str]| {
        fetch(&release_file, &[&["-H", &format!("{condition}: {}", first.header(validator))], more].concat()).status
    };
    let statuses = || {
        let resumed = ["etag", "last-modified"].map(|validator| ask("If-Range", validator, &["-r", "5-"]));
        ([ask("If-None-Match", "etag", &[]), ask("If-Modified-Since", "last-modified", &[])], resumed)
    };
    assert_eq!(statuses(), ([304; 2], [206; 2]));
    let file = std::fs::File::open(site.out().join(RELEASE_FILE)).unwrap();
    file.set_modified(file.metadata().unwrap().modified().unwrap() + Duration::from_secs(1)).unwrap();
    assert_eq!(statuses(), ([200; 2], [200; 2]));
}

#[test]
fn it_serves_ranges_conditions_and_cache_headers_and_nothing_outside() {
    require!("curl");
    let site = with_secrets();
    let serving = Serving::start(&site.out());
    assert_nothing_leaks(&site, &serving.url);
    assert_caches_are_told_right(&site, &serving.url);
    assert_ranges_and_conditions_hold(&site, &serving.url);
}

#[test]
fn it_listens_on_loopback_alone_and_refuses_a_taken_port_or_another_folder() {
    require!("ss");
    let serving = Serving::on_port(&built(), 0);
    let port = serving.url.strip_prefix("http://127.0.0.1:").unwrap();
    let sockets = sh(r#"ss -Hltnp | grep "pid=$1," | awk '{ print $4 }'"#).arg(serving.process.id().to_string()).run();
    sockets.ok().prints(&format!("127.0.0.1:{port}"));

    let home = Workspace::empty();
    home.keyless().args(["serve", "--port", port, "--out"]).arg(built()).run().exits(1).says("--port");
    home.keyless().args(["serve", "--port", "0", "--out", "."]).run().exits(2).says("no rockpkg repository");
}

#[test]
fn a_signal_closes_the_port_and_lets_a_download_finish() {
    const SIZE: u64 = 32 << 20;
    let site = Workspace::empty();
    tree::copy(&built(), &site.out());
    fs_err::File::create(site.out().join("large.deb")).unwrap().set_len(SIZE).unwrap();
    for signal in [Signal::TERM, Signal::INT] {
        let mut serving = Serving::start(&site.out());
        let address = serving.url.trim_start_matches("http://").to_owned();
        let mut download = TcpStream::connect(&address).unwrap();
        download.write_all(b"GET /large.deb HTTP/1.1\r\nHost: test\r\n\r\n").unwrap();
        let mut bytes = vec![0];
        download.read_exact(&mut bytes).unwrap();

        serving.signal(signal);
        while TcpStream::connect(&address).is_ok() {
            std::thread::sleep(Duration::from_millis(10));
        }
        download.read_to_end(&mut bytes).unwrap();
        let head = bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4;
        assert_eq!(((bytes.len() - head) as u64, serving.process.wait().unwrap().code()), (SIZE, Some(0)));
    }
}
