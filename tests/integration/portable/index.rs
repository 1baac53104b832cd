//! The pip index: its hashes, its versions, and what the repository's commands leave of it.

use std::path::Path;

use super::python::{self, Installer, Venv};
use crate::harness::{Execute, Repo, Server, Workspace, rockpkg, scratch, tree};

/// Follows every link of an index as PEP 503 and 658 say, checks each wheel against its RECORD, and prints its name.
const CRAWL: &str = r#"
import base64, csv, hashlib, html.parser, io, re, sys, urllib.parse, urllib.request, zipfile

get = lambda url: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
def links(url):
    found, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tag == "a" and found.append(dict(attributes))
    parser.feed(get(url).decode())
    return [(urllib.parse.urljoin(url, link["href"]), link) for link in found]
sha256 = lambda data: "sha256=" + hashlib.sha256(data).hexdigest()

for project, link in links(sys.argv[1]):
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*/", link["href"]), link
    for url, link in links(project):
        url, promised = url.split('#')
        data, metadata = get(url), get(url + ".metadata")
        assert sha256(data) == promised and sha256(metadata) == link["data-core-metadata"], url
        wheel, name = zipfile.ZipFile(io.BytesIO(data)), url.split("/")[-1]
        info = "-".join(name.split("-")[:2]) + ".dist-info/"
        assert wheel.read(info + "METADATA") == metadata, url
        digest = lambda path: base64.urlsafe_b64encode(hashlib.sha256(wheel.read(path)).digest()).decode().rstrip("=")
        row = lambda path: [path, "sha256=" + digest(path), str(len(wheel.read(path)))]
        expected = [[path, "", ""] if path == info + "RECORD" else row(path) for path in wheel.namelist()]
        assert list(csv.reader(wheel.read(info + "RECORD").decode().splitlines())) == expected, url
        print(name)
"#;

/// The channel's index must lead to these versions of all four wheels, and its folder hold no others.
#[track_caller]
fn assert_whole(repository: &Path, channel: &str, versions: &[&str]) {
    let server = Server::start(repository);
    let mut found = python::script(CRAWL).arg(format!("{}/{channel}/whl/", server.url())).run().ok().lines();
    let names = ["amdrocm", "amdrocm_tuner", "amdrocm_tuner_dev", "amdrocm_tuner_gfx942"];
    let of_version = |version| names.map(|name| format!("{name}-{version}-py3-none-any.whl"));
    let mut expected: Vec<String> = versions.iter().flat_map(of_version).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert_eq!(tree::find(&repository.join(channel), "*.{whl,metadata}").len(), 2 * expected.len());
}

fn repo() -> Repo {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.matrix("[output]\nformats = [\"wheel\"]").per_target("tuner");
    workspace.append("recipes/tuner.toml", "[wheel]\ntarget-extra = \"device\"");
    Repo::of(workspace)
}

#[test]
fn each_channel_and_release_is_an_upgrade_for_pip() {
    if !python::is_available() {
        return;
    }
    let (repo, venv) = (repo(), Venv::new(Installer::Pip));
    let server = Server::start(&repo.out());
    let steps = [
        ("dev", "--date 2026-12-25T10:30:00Z", "7.14.0.dev20261225103000"),
        ("nightly", "--date 2026-12-25", "7.14.0a20261225"),
        ("rc", "--rc 1", "7.14.0rc1"),
        ("stable", "", "7.14.0"),
        ("stable", "--release 2", "7.14.0.post2"),
    ];
    for (channel, flags, version) in steps {
        repo.rockpkg(&format!("build --channel {channel} {flags}")).ok();
        venv.install(&format!("{}/{channel}", server.url()), &["--upgrade", "--pre", "amdrocm[device-all]"]).ok();
        let expected = ["amdrocm", "amdrocm-tuner", "amdrocm-tuner-gfx942"].map(|name| format!("{name} {version}"));
        assert_eq!(venv.installed(), expected);
    }
    assert!(venv.prefix("amdrocm_sdk").join("share/tuner/tuning-gfx942.txt").is_file());
}

#[test]
fn promoting_pruning_and_mirroring_keep_the_index_whole() {
    if !python::is_available() {
        return;
    }
    let (repo, mirror) = (repo(), scratch());
    let follow = || {
        let (server, mut command) = (Server::start(&repo.out()), rockpkg());
        command.args(["mirror", &server.url(), "--grace", "0s", "--trust"]).arg(repo.out().join("key.asc"));
        command.arg("--out").arg(mirror.path()).run().ok();
    };
    for release in [1, 2] {
        repo.rockpkg(&format!("build --channel staging --release {release}")).ok();
        repo.rockpkg(&format!("repo promote staging stable --version 7.14.0-{release}")).ok();
    }
    assert_whole(&repo.out(), "stable", &["7.14.0", "7.14.0.post2"]);
    follow();
    assert_whole(mirror.path(), "stable", &["7.14.0", "7.14.0.post2"]);

    repo.rockpkg("repo prune --channel stable --keep 1 --grace 0s").ok();
    assert_whole(&repo.out(), "stable", &["7.14.0.post2"]);
    assert_whole(&repo.out(), "staging", &["7.14.0", "7.14.0.post2"]);
    repo.rockpkg("verify").ok();
    follow();
    assert_whole(mirror.path(), "stable", &["7.14.0.post2"]);
    let server = Server::start(mirror.path());
    Venv::new(Installer::Uv).install(&format!("{}/stable", server.url()), &["amdrocm[device-gfx942]"]).ok();
}

#[test]
fn pip_and_verify_refuse_a_changed_wheel_or_metadata() {
    if !python::is_available() {
        return;
    }
    let (repo, venv) = (repo(), Venv::new(Installer::Pip));
    let server = Server::start(&repo.out());
    repo.rockpkg("build").ok();
    for pattern in ["amdrocm_tuner-*.whl", "amdrocm_tuner-*.metadata"] {
        let file = repo.published("stable/whl", pattern);
        tree::damage(&file);
        venv.install(&format!("{}/stable", server.url()), &["amdrocm-tuner"]).fails().says("DO NOT MATCH THE HASHES");
        repo.rockpkg("verify").exits(1).says(file.file_name().unwrap().to_str().unwrap());
        tree::damage(&file);
    }
}
