//! The commands give what was chosen, whatever the machine had from other channels.

use std::collections::BTreeSet;

use super::support::{BASH, NIGHTLY, OLDER, PAPER, STABLE, SUDO, Visitor, ZSH, all_succeeded, method_of, versions};
use crate::harness::{Client, Manager, Repo, Server, Workspace, require, tree, with_each_manager};
use crate::page::browser::require_browser;

fn each_publication_gives_its_own_version_after_any_other(manager: Manager) {
    require!("curl", "zsh");
    let (browser, server) = (require_browser!(), Server::start(&versions()));
    let visitor = Visitor::new(&browser, manager);
    let has = |expected: &[&str]| {
        let installed = visitor.client.installed("amdrocm");
        let found = BTreeSet::from_iter(installed.values().map(String::as_str));
        assert_eq!(found, expected.iter().copied().collect(), "{installed:?}");
    };
    let choose =
        |choice: &str| visitor.chooses(&server, &format!("gpu=gfx942&{}&product=hpc&{choice}", method_of(manager)));

    all_succeeded(choose("channel=stable").pastes(BASH, "@add; @install"));
    has(&[STABLE]);
    all_succeeded(choose("channel=stable&series=7.13").pastes(ZSH, "@add; @install"));
    has(&[OLDER, STABLE]);
    all_succeeded(choose("channel=nightly").pastes(ZSH, "@add; @install"));
    has(&[OLDER, NIGHTLY]);
    visitor.client.upgrade().ok();
    has(&[OLDER, NIGHTLY]);
    all_succeeded(choose("channel=snapshots/paper").pastes(BASH, "@add; @install"));
    has(&[OLDER, PAPER]);

    // What was pulled in still counts as that, and so goes with what it was needed for.
    let script = "@add; @install; test -e /opt/rocm/core-7.14; @remove; @forget";
    all_succeeded(choose("channel=stable").pastes(ZSH, script)).says(STABLE);
    has(&[OLDER]);
    assert!(tree::find(&visitor.client.changed("/etc"), "amdrocm-stable*").is_empty());
}
with_each_manager!(each_publication_gives_its_own_version_after_any_other);

#[test]
fn builds_install_stays_one_plain_command_and_its_switch_gives_the_nightly_after_stable() {
    require!("root", "apt-get", "curl");
    let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &["debian12"]));
    repo.prebuilt("profiler", &[("share/profiler.txt", "hello")]);
    let (server, client) = (Server::start(&repo.out()), Client::new(Manager::Apt));
    let versions_after = |flags: &str, last_step: &str| {
        let built = repo.rockpkg(&format!("build --json --base-url {} {flags}", server.url())).ok().json();
        let step = |name: &str| built["install"][0][name].as_str().unwrap();
        assert_eq!(step("install"), "sudo apt install amdrocm-profiler7.14");
        client.run(&["bash", "-ec", &[SUDO, step("add"), step(last_step)].join("\n")]).ok();
        Vec::from_iter(client.installed("amdrocm").into_values())
    };
    fs_err::create_dir_all(client.changed("/home/visitor")).unwrap();
    assert_eq!(versions_after("", "install"), ["7.14.0-1"]);
    assert_eq!(versions_after("--channel nightly --date 2026-12-25", "switch"), ["7.14.0~a20261225-1"]);
}
