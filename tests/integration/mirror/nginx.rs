//! The manual's nginx snippet, run by the real nginx.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use super::foreign_repo::ForeignRepo;
use super::serving::{
    assert_caches_are_told_right, assert_nothing_leaks, assert_ranges_and_conditions_hold, with_secrets,
};
use super::support::{Mirror, Serving, built, public};
use crate::harness::{Execute, Foreign, Manager, Repo, Workspace, checkout, require, reserve_ports, tools, tree, web};

fn program() -> String {
    tools::program("nginx", "nginx/usr/sbin/nginx")
}

/// Serves the site's repository.
fn start_nginx(site: &Workspace) -> Serving {
    let address = format!("127.0.0.1:{}", reserve_ports(1));
    let manual = fs_err::read_to_string(checkout("docs/mirrors.md")).unwrap();
    let snippet = manual.split("```nginx\n").nth(1).unwrap().split("```").next().unwrap();
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
    let head = "daemon off; master_process off; pid nginx.pid; events {}";
    site.file("nginx.conf", format!("{head}\nhttp {{ access_log off; {folders}\n{snippet}}}"));
    site.replace("nginx.conf", "listen 80;", &format!("listen {address};"));
    site.replace("nginx.conf", "/srv/rocm", site.out().to_str().unwrap());
    assert_eq!(snippet.matches("listen ").count(), 1, "only loopback may be bound");

    let command = || {
        let mut command = Command::new(program());
        command.args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(site.root());
        command
    };
    command().arg("-t").run().ok();
    let mut serving = Serving { process: command().spawn().unwrap(), url: format!("http://{address}") };
    while TcpStream::connect(&address).is_err() {
        assert!(serving.process.try_wait().unwrap().is_none(), "{}", site.read("error.log"));
        std::thread::sleep(Duration::from_millis(20));
    }
    serving
}

/// Every format, both kinds of tarball, a snapshot, and a mirror of another tool's suite.
fn with_every_kind_of_file() -> Repo {
    let repo = Repo::of(Workspace::new());
    repo.per_target("krylov").prebuilt("notes", &[("share/notes.txt", "notes")]);
    repo.rockpkg("build").ok();
    repo.rockpkg("repo snapshot frozen").ok();
    repo.matrix("[output]\ntarball = \"zst\"");
    repo.rockpkg("build --channel staging").ok();

    let foreign = ForeignRepo::new();
    foreign.aptly(&[&repo.deb(Foreign::new("tool", "1-1"))]);
    let mirror = foreign.mirror_at(foreign.public().display());
    mirror.run("--suite lab").ok();
    // Debian's suites have these too, which aptly does not make.
    for name in ["icons-64x64.tar.gz".into(), format!("by-hash/SHA256/{}", "0f".repeat(32))] {
        mirror.machine.file(format!("repo-out/dists/lab/main/dep11/{name}"), "icons");
    }
    tree::copy(&mirror.out(), &repo.out().join("debian"));
    repo
}

#[test]
fn the_manuals_nginx_snippet_sets_the_cache_header_of_serve_on_every_file() {
    require!(&program(), "gpg", "aptly", "dpkg-deb");
    let repo = with_every_kind_of_file();
    let files = public(&repo.out()).into_iter().filter(|(path, kind)| kind.starts_with("file") && !path.contains("/."));
    let paths: Vec<String> = files.map(|(path, _)| path).collect();
    for ending in [".deb", ".rpm", ".tar.gz", ".tar.zst", ".whl", ".whl.metadata", ".spdx.json", ".intoto.jsonl"] {
        assert!(paths.iter().any(|path| path.ends_with(ending)), "no {ending} among {paths:#?}");
    }

    let (nginx, serve) = (start_nginx(&repo), Serving::start(&repo.out()));
    let http = reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap();
    let difference = |path: &String| {
        let [of_nginx, of_serve] = [&nginx, &serve].map(|server| {
            let answer = http.head(format!("{}/{path}", server.url)).send().unwrap().error_for_status().unwrap();
            answer.headers()["cache-control"].clone()
        });
        (of_nginx != of_serve).then(|| format!("{path}: nginx sends {of_nginx:?}, serve {of_serve:?}"))
    };
    let differences: Vec<String> = paths.iter().filter_map(difference).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_manuals_nginx_snippet_serves_as_serve_does() {
    require!(&program(), "curl");
    let site = with_secrets();
    let serving = start_nginx(&site);
    assert_nothing_leaks(&site, &serving.url);
    assert_caches_are_told_right(&site, &serving.url);
    assert_ranges_and_conditions_hold(&site, &serving.url);

    let key = built().join("key.asc");
    Mirror::of(&serving.url, &key).run("").ok();
    require!("root", "apt-get");
    let refill = Mirror { machine: site, url: built().display().to_string() };
    refill.machine.file("trusted.asc", fs_err::read(key).unwrap());
    refill.run(&format!("--base-url {}", serving.url)).ok();
    web::client(Manager::Apt, &serving.url, "amdrocm").install(&["amdrocm-krylov"]).ok();
}
