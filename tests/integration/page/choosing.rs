//! What the page offers, and what its choices install.

use std::collections::BTreeSet;

use serde_json::json;

use super::browser::{Browser, require_browser};
use super::support::{TEXT, site};
use crate::debugging;
use crate::harness::{Client, Execute, Foreign, Manager, Repo, Server, Workspace, key, require, scratch, sh};
use crate::portable::python::{self, Installer, Venv};

/// The words of a command that name what it installs.
fn names(browser: &Browser) -> Vec<String> {
    let line = browser.install_line();
    line.split(' ').filter(|word| word.starts_with("amdrocm-") && *word != "amdrocm-stable").map(String::from).collect()
}

#[test]
fn the_page_offers_what_is_published_and_supported() {
    let (browser, server) = (require_browser!(), Server::start(&site()));
    browser.open(&server.url());
    assert_eq!(browser.options("channel"), ["stable", "nightly", "snapshots/paper"]);
    assert_eq!(browser.options("series"), ["7.14", "7.13"]);
    assert_eq!(browser.options("family"), ["instinct", "radeon", "other", "all"]);
    assert_eq!(browser.options("gpu"), ["mi250", "mi300x"]);
    assert_eq!(browser.options("distribution"), ["debian", "rhel", "linux"]);
    assert_eq!(browser.options("product"), ["default", "hpc", "hpc-sdk", "profiler", "tuner", "tuner:dev"]);
    browser.pick("gpu=mi300x distribution=sles");
    assert_eq!(browser.texts("[aria-label='Needs root'] .pill"), ["zypper", "Docker"]);
    assert_eq!(browser.texts("[aria-label='No root'] .pill"), ["tarball", "pip", "uv", "Spack", "podman", "Apptainer"]);
    assert_eq!(browser.text("#chosen"), "Version 7.14.0-1 · gfx942 · SLES 15 · stable · needs root");

    browser.pick("series=7.13");
    assert_eq!(names(&browser), ["amdrocm-hpc7.13-gfx942", "amdrocm-hpc-sdk7.13-gfx942"]);
    browser.pick("channel=snapshots/paper");
    assert!(browser.text("#commands-add").contains("/snapshots/paper/sles15/amdrocm-snapshots-paper.repo"));
    assert!(browser.text("#question-channel").contains("stable as it was on 20"));
    browser.pick("channel=nightly");
    assert!(browser.text("#commands-add").contains("/nightly/rhel9/"));
    assert_eq!(browser.options("gpu"), ["mi300x"]);

    browser.pick("channel=stable family=radeon");
    assert_eq!(browser.options("distribution"), ["rhel", "linux"]);
    assert_eq!(browser.text("#gpu option"), "RX <i id=bold>7900</i> XTX (gfx1100)");
    browser.pick("product=profiler");
    assert_eq!([browser.text("#question-product p"), browser.text("#notice")], [TEXT, TEXT]);
    assert_eq!(browser.value("document.getElementById('bold')"), json!(null));

    // Every way of every publication has all its words filled in.
    for channel in browser.options("channel") {
        for gpu in ["mi300x", "all"] {
            browser.follow(&format!("channel={channel}&gpu={gpu}"));
            for method in browser.options("method") {
                browser.follow(&format!("channel={channel}&gpu={gpu}&method={method}"));
                let steps = browser.text("#steps");
                let is_placeholder = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_uppercase());
                assert!(!steps.split('@').any(is_placeholder), "{steps}");
                assert!(steps.contains(&channel) || gpu == "all" && channel == "nightly", "{steps}");
            }
        }
    }
    browser.follow("gpu=mi250&method=podman&image=tools&series=7.13");
    assert_eq!(browser.options("image"), ["sdk", "tools"]);
    let host = server.url().replace("http://", "");
    assert!(browser.text("#commands-install").contains(&format!("{host}/stable/tools:7.13.0-gfx90a")));
    browser.pick("family=all method=apptainer");
    assert!(browser.text("#commands-install").contains("/stable/tools:7.13.0-multiarch"));
    assert_eq!(browser.text("#chosen"), "Version 7.13.0 · All GPUs · stable · needs no root");
    assert!(server.take_requests().iter().all(|request| request.path.is_empty()), "the page needs no other file");
    browser.assert_no_errors();
}

#[test]
fn apt_installs_all_gpus_or_one_product() {
    require!("root", "apt-get");
    let browser = require_browser!();
    browser.open_file(&site());
    let client = Client::new(Manager::Apt).with(&site(), "stable");
    let install = |link: &str, shown: &[&str]| {
        browser.follow(link);
        assert_eq!(names(&browser), shown);
        let before = BTreeSet::from_iter(client.installed("amdrocm-").into_keys());
        client.install(shown).ok();
        let added = client.installed("amdrocm-").into_keys().filter(|name| !before.contains(name));
        Vec::from_iter(added).join(" ").replace("amdrocm-", "")
    };
    assert_eq!(install("product=profiler", &["amdrocm-profiler7.14"]), "profiler7.14");
    assert_eq!(
        install(
            "gpu=mi250&series=7.13&product=tuner:dev&with=amdrocm-profiler",
            &["amdrocm-tuner-dev7.13", "amdrocm-tuner7.13-gfx90a", "amdrocm-profiler7.13"]
        ),
        "profiler7.13 tuner-dev7.13 tuner-host7.13 tuner7.13-gfx90a"
    );
    let all = install("gpu=all", &["amdrocm-hpc7.14", "amdrocm-hpc-sdk7.14"]);
    assert!(["gfx90a", "gfx942", "gfx1100"].iter().all(|gfx| all.contains(&format!("tuner7.14-{gfx}"))), "{all}");
    assert!(browser.text("#remarks").starts_with("For all 3 targets."));
    browser.pick("distribution=sles");
    assert!(browser.text("#remarks").starts_with("For gfx942 and gfx1100 only."));
}

#[test]
fn uv_installs_all_gpus_or_one_product() {
    if !python::is_available() {
        return;
    }
    let (browser, server) = (require_browser!(), Server::start(&site()));
    browser.open(&server.url());
    for (link, shown, installed) in [
        ("product=profiler", "rocm[profiler]==7.14.0", "profiler"),
        ("gpu=mi250&product=tuner&series=7.13", "amdrocm-tuner-gfx90a==7.13.0", "tuner tuner-gfx90a"),
        ("gpu=mi300x&product=hpc-sdk", "rocm[devel,device-gfx942]==7.14.0", "hpc-sdk tuner tuner-dev tuner-gfx942"),
        ("gpu=all&product=hpc", "rocm[device-all,hpc]==7.14.0", "hpc tuner tuner-gfx1100 tuner-gfx90a tuner-gfx942"),
    ] {
        browser.follow(&format!("method=uv&{link}"));
        let line = browser.text("#commands-install").replace('\'', "");
        let wanted: Vec<&str> = line.split_whitespace().filter(|word| word.contains("==")).collect();
        assert_eq!(wanted, [shown]);
        let venv = Venv::new(Installer::Uv);
        venv.install(&format!("{}/stable", server.url()), &wanted).ok();
        let names = venv.names();
        let ours = names.iter().filter_map(|name| name.strip_prefix("amdrocm-"));
        assert_eq!(Vec::from_iter(ours).join(" "), installed);
    }
}

#[test]
fn the_debug_step_names_the_symbols_of_what_the_product_pulls_in() {
    if !debugging::support::can_be_built() {
        return;
    }
    let browser = require_browser!();
    browser.open_file(&debugging::support::built().join("repo-out"));
    let solver = "amdrocm-solver-host7.14-dbgsym amdrocm-solver7.14-gfx942-dbgsym";
    for (link, names) in [("product=tool", "amdrocm-tool7.14-dbgsym"), ("gpu=gfx942&product=solver", solver)] {
        browser.follow(link);
        assert_eq!(browser.text("#commands-debug"), format!("sudo apt install {names}"));
    }
}

#[test]
fn the_page_names_no_packages_that_exclude_each_other_and_has_a_word_for_added_ones() {
    require!("dpkg-deb");
    let browser = require_browser!();
    let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &["debian12"]));
    for (name, package) in
        [("a-user", "depends = ['legacy']"), ("docs", ""), ("legacy", ""), ("modern", "replaces = ['legacy']")]
    {
        repo.prebuilt(name, &[(&format!("share/{name}"), name)]);
        repo.append(&format!("recipes/{name}.toml"), &format!("[package]\n{package}"));
    }
    repo.rockpkg("build").ok();
    repo.add(&[repo.deb(Foreign::new("t-tool", "1-1"))], "--distro debian13").ok();
    browser.open_file(&repo.out());
    assert_eq!(names(&browser), ["amdrocm-docs7.14", "amdrocm-modern7.14"]);
    assert!(browser.options("with").is_empty());
    browser.pick("product=docs with=amdrocm-a-user");
    browser.follow("product=docs&with=amdrocm-a-user&with=amdrocm-modern");
    assert_eq!(names(&browser), ["amdrocm-docs7.14", "amdrocm-a-user"]);
    assert_eq!(browser.unmet(), ["Also install: modern is not offered with the other choices. It is left out."]);
    browser.follow("distro=debian13");
    assert!(browser.install_line().ends_with(" PACKAGE") && browser.text("#remarks").contains("in place of PACKAGE"));
    assert_eq!(browser.texts("#packages a"), ["t-tool"]);
    browser.assert_no_errors();
}

#[test]
fn a_page_that_is_opened_as_a_file_has_commands_that_work_and_the_key() {
    require!("gpg", "curl");
    let (browser, home) = (require_browser!(), scratch());
    browser.open_file(&site());
    browser.pick("method=tarball");
    let unpack = [browser.text("#commands-add"), browser.text("#commands-install")].join("\n");
    sh(&format!("{unpack}\ncat */share/profiler.txt")).current_dir(home.path()).run().ok().says("hello");

    let show = r#"gpg --homedir "$1" --show-keys --with-colons "$2" | awk -F: '$1 == "fpr" { print $10; exit }'"#;
    let fingerprint = sh(show).arg(home.path()).arg(key()).run().ok().stdout;
    assert_eq!(browser.text("#keys code").replace(' ', ""), fingerprint.trim());
    assert!(browser.text("#keys").contains("does not expire"));

    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let generate = ["key", "generate", "--name", "A <a@example.org>", "--bits", "2048", "--expires", "3y"];
    workspace.keyless().args(generate).args(["--output", "secret.asc"]).run().ok();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.keyless().args(["build", "--key", "secret.asc"]).run().ok();
    browser.open_file(&workspace.out());
    let show =
        r#"date -u +%F -d @"$(gpg --homedir . --show-keys --with-colons repo-out/key.asc | grep ^pub | cut -d: -f7)""#;
    let day = sh(show).current_dir(workspace.root()).run().ok().stdout;
    assert!(browser.text("#keys").contains(&format!("expires on {}", day.trim())), "{}", browser.text("#keys"));
    assert_eq!(names(&browser), ["amdrocm-notes7.14"]);
    browser.assert_no_errors();
}
