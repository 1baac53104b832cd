//! The manual's nginx snippet, run by the real nginx.

use super::foreign_repo::ForeignRepo;
use super::serving::{
    assert_caches_are_told_right, assert_nothing_leaks, assert_ranges_and_conditions_hold, with_secrets,
};
use super::support::{Mirror, built, public};
use crate::harness::{Foreign, Manager, Repo, Serving, Workspace, require, tools, tree, web};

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
    require!(&tools::nginx(), "gpg", "aptly", "dpkg-deb");
    let repo = with_every_kind_of_file();
    let files = public(&repo.out()).into_iter().filter(|(path, kind)| kind.starts_with("file") && !path.contains("/."));
    let paths: Vec<String> = files.map(|(path, _)| path).collect();
    for ending in [".deb", ".rpm", ".tar.gz", ".tar.zst", ".whl", ".whl.metadata", ".spdx.json", ".intoto.jsonl"] {
        assert!(paths.iter().any(|path| path.ends_with(ending)), "no {ending} among {paths:#?}");
    }

    let (nginx, serve) = (Serving::nginx(&repo.out()), Serving::start(&repo.out()));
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
    require!(&tools::nginx(), "curl");
    let site = with_secrets();
    let serving = Serving::nginx(&site.out());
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
