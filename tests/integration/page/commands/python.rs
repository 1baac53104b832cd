//! pip and uv, for a user who is not root, where the system's Python is externally managed.

use std::collections::BTreeSet;

use super::support::{BASH, Visitor, ZSH, all_succeeded, outcomes, versions};
use crate::harness::{Manager, Server, copy_program, require, tools, tree};
use crate::page::browser::{Browser, require_browser};

const MANAGED: &str = r#"chown 65534 /home/visitor
library=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
echo '[externally-managed]' >$library/EXTERNALLY-MANAGED"#;

fn as_user(shell: &str) -> String {
    format!("setpriv --reuid 65534 --regid 65534 --clear-groups {shell}")
}

/// `setup` runs as root first.
fn visitor<'a>(browser: &'a Browser, setup: &str) -> Visitor<'a> {
    let visitor = Visitor::new(browser, Manager::Apt);
    visitor.client.sh(&format!("{MANAGED}\n{setup}")).ok();
    visitor
}

/// The versions of our wheels in the environment, and how many those are.
fn installed(visitor: &Visitor<'_>) -> (String, usize) {
    let files = tree::find(&visitor.client.changed("/home/visitor/.venv"), "METADATA");
    let folders = files.iter().map(|file| file.parent().unwrap().file_stem().unwrap().to_str().unwrap());
    let wheels =
        folders.filter_map(|folder| folder.split_once('-')).filter(|(name, _)| !["pip", "setuptools"].contains(name));
    let versions = Vec::from_iter(wheels.map(|(_, version)| version));
    (Vec::from_iter(BTreeSet::from_iter(versions.clone())).join(" "), versions.len())
}

/// Each time one product is asked for, and the other must follow.
fn switches(visitor: &Visitor<'_>, server: &Server, method: &str, choices: &[(&str, &str)]) {
    let choose = |choice: &str| visitor.chooses(server, &format!("gpu=gfx942&method={method}&{choice}"));
    all_succeeded(choose("product=profiler").pastes(&as_user(BASH), "@add; @install"));
    assert_eq!(installed(visitor), ("7.14.1".into(), 2));
    for (choice, version) in choices {
        all_succeeded(choose(&format!("product=hpc&{choice}")).pastes(&as_user(ZSH), "@add; @install"));
        let (found, count) = installed(visitor);
        assert!(found == *version && count > 3, "{choice}: {count} wheels of {found}");
    }
}

const CHOICES: [(&str, &str); 4] = [
    ("channel=nightly", "7.14.1a20261225"),
    ("channel=stable", "7.14.1"),
    ("channel=snapshots/paper", "7.14.0"),
    ("series=7.13", "7.13.0"),
];

#[test]
fn pip_gives_the_nightly_after_stable() {
    require!("root", "zsh", "setpriv", "/usr/bin/pip3");
    let (browser, server) = (require_browser!(), Server::start(&versions()));
    let visitor = visitor(&browser, "");
    switches(&visitor, &server, "pip", &CHOICES[..1]);
}

#[test]
fn pip_works_where_only_root_could_install_ensurepip() {
    require!("root", "setpriv", "/usr/bin/pip3");
    let (browser, server) = (require_browser!(), Server::start(&versions()));
    let visitor = visitor(&browser, "rm -r $library/ensurepip");
    visitor.chooses(&server, "gpu=gfx942&method=pip&product=profiler");
    let script = "@install; @add; @install; python3 -c 'import rocm_sdk'";
    let run = visitor.pastes(&as_user(BASH), script);
    assert_eq!(outcomes(&run), [false, true, true, true], "{run}");
    assert_eq!(installed(&visitor), ("7.14.1".into(), 2));
}

#[test]
fn uv_gives_each_publications_own_version_after_any_other() {
    require!("root", "zsh", "setpriv", &tools::from_pypi("uv"));
    let (browser, server) = (require_browser!(), Server::start(&versions()));
    let visitor = visitor(&browser, "rm -r $library/ensurepip");
    copy_program(tools::from_pypi("uv"), visitor.client.changed("/usr/bin/uv"));
    switches(&visitor, &server, "uv", &CHOICES);
    all_succeeded(visitor.pastes(&as_user(BASH), "@remove"));
    assert_eq!(installed(&visitor).1, 0);
}
