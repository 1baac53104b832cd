//! A channel's or named snapshot's own address leads to the install page.

use serde_json::json;

use super::support::versions;
use crate::compatibility::{run, stored};
use crate::harness::{Repo, Serving, require, tools, tree, wait_until};
use crate::page::browser::require_browser;

#[test]
fn each_publication_answers_from_serve_and_from_a_mirror_behind_nginx() {
    require!(&tools::nginx());
    let (browser, repo) = (require_browser!(), Repo::new());
    tree::copy(&versions(), &repo.out());
    repo.rockpkg("mirror repo-out --trust repo-out/key.asc --out site/rocm").ok();
    let (serve, nginx) = (Serving::start(&repo.out()), Serving::nginx(&repo.path("site")));
    for base in [serve.url.clone(), format!("{}/rocm", nginx.url)] {
        for (publication, end) in [("nightly", "/"), ("snapshots/paper", "")] {
            browser.open(&format!("{base}/{publication}{end}#distro=rhel9"));
            assert!(browser.text("#commands-add").contains(&format!("{base}/{publication}/rhel9/")), "{publication}");
        }
    }
    browser.assert_no_errors();

    browser.emulate("setScriptExecutionDisabled", json!({ "value": true }));
    browser.open(&format!("{}/snapshots/paper/", serve.url));
    wait_until("the refresh has happened", || browser.text(":target").contains("/snapshots/paper/debian12/"));
}

#[test]
fn an_older_repository_is_sound_without_them_and_gets_all_at_its_next_publish() {
    require!("zstd");
    let workspace = stored("format-1");
    let pages = || {
        let has_page = |folder: &&str| workspace.out().join(folder).join("index.html").exists();
        Vec::from_iter(["stable", "staging", "rc", "nightly", "snapshots/first"].into_iter().filter(has_page))
    };
    run(&workspace, "verify").ok();
    assert_eq!(pages(), [""; 0]);

    workspace.file("repo-out/staging/index.html", "The operator's own");
    run(&workspace, "repo remove foreign --channel stable").ok();
    assert_eq!(pages(), ["stable", "staging", "nightly", "snapshots/first"]);
    assert_eq!(workspace.read("repo-out/staging/index.html"), "The operator's own");

    run(&workspace, "repo prune --channel nightly --keep 1 --grace 0s").ok();
    run(&workspace, "mirror repo-out --trust repo-out/key.asc --out copy").ok();
    assert!(workspace.path("copy/snapshots/first/index.html").exists());
    run(&workspace, "repo snapshot first --delete").ok();
    run(&workspace, "mirror repo-out --trust repo-out/key.asc --out copy").ok();
    assert_eq!(pages(), ["stable", "staging", "nightly"]);
    assert!(!workspace.path("copy/snapshots/first").exists());
    run(&workspace, "verify").ok();
}
