//! The commands give what was chosen, whatever the machine had from other channels.

use std::collections::BTreeSet;

use super::support::{BASH, NIGHTLY, OLDER, PAPER, STABLE, Visitor, ZSH, all_succeeded, method_of, versions};
use crate::harness::{Manager, Server, require, tree, with_each_manager};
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
