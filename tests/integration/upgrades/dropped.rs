//! A recipe is dropped or renamed, and `verify --install` upgrades from the release that had it.

use serde_json::json;

use super::support::{clients_with, deb_field, drop_recipe, files_of, has_every_client, recipe, repo, repo_for};
use crate::harness::{Execute, Manager, TARGETS, require, sh, tree};

#[test]
fn a_dropped_recipe_is_stranded_until_another_replaces_it() {
    if !has_every_client() {
        return;
    }
    let repo = repo();
    recipe(&repo, "base", &["share/base"], "");
    recipe(&repo, "old", &["share/old"], "depends = [\"base\"]");
    repo.rockpkg("build").ok();
    let clients = clients_with(&repo, &["amdrocm-old"]);

    drop_recipe(&repo, "old");
    let run =
        repo.rockpkg("build --release 2 --json").ok().says("the recipe `old` is gone, and its packages are stranded");
    let stranded = json!([{
        "recipe": "old", "packages": ["amdrocm-old", "amdrocm-old7.14"], "holds_back": ["amdrocm-base7.14"],
        "distros": ["debian12", "rhel9", "sles15"],
    }]);
    run.says("replaces = [\"old\"]").says("7.14.0-2 is stored but not indexed").json_is("/stranded", stranded);

    recipe(&repo, "new", &["share/new"], "depends = [\"base\"]\nreplaces = [\"old\"]");
    repo.rockpkg("build --release 3")
        .ok()
        .never_says("stranded")
        .never_says("not indexed")
        .never_says("another repository");
    for client in clients {
        client.upgrade().ok();
        assert_eq!(files_of(&client), ["share/base:base", "share/new:new"], "{:?}", client.manager);
        assert!(client.installed("amdrocm").values().all(|version| version == "7.14.0-3"));
    }
}

#[test]
fn the_command_that_retires_a_stranded_recipe_lets_the_release_in() {
    let repo = repo_for(&["gfx942"], &["debian12"]);
    recipe(&repo, "base", &["share/base"], "");
    recipe(&repo, "old", &["share/old"], "depends = [\"base\"]");
    recipe(&repo, "alone", &["share/alone"], "");
    repo.rockpkg("build").ok();
    ["old", "alone"].iter().for_each(|name| drop_recipe(&repo, name));
    let command = "repo remove amdrocm-old amdrocm-old7.14 --with-dependents --channel stable";
    repo.rockpkg("build --release 2").ok().says(command).never_says("`alone`");
    repo.rockpkg(command).ok();
    assert_eq!(repo.listed("amdrocm-base"), ["amdrocm-base 7.14.0-1", "amdrocm-base 7.14.0-2"]);
    repo.rockpkg("build --release 3").ok().never_says("stranded");
}

#[test]
fn a_renamed_recipe_is_succeeded_target_by_target_and_in_the_next_series() {
    require!("dpkg-deb");
    let repo = repo_for(&TARGETS, &["debian12", "rhel9"]);
    repo.per_target("old");
    repo.rockpkg("build").ok();
    repo.file("recipes/new.toml", repo.read("recipes/old.toml"));
    fs_err::remove_file(repo.path("recipes/old.toml")).unwrap();

    let completion = "build --gfx gfx90a --distro debian12,rhel9 --channel stable --version 7.14.0 --release 2";
    repo.rockpkg("build --release 2 --gfx gfx942").ok().says(completion);
    repo.rockpkg(completion).ok().never_says("not indexed").never_says("install amdrocm-old");
    let needs = |pattern: &str| deb_field(&repo.published("stable/debian12", pattern), "Depends");
    assert_eq!(needs("amdrocm-old7.14-gfx90a_7.14.0-2_*"), "amdrocm-new7.14-gfx90a (= 7.14.0-2)");
    assert_eq!(needs("amdrocm-old-dev7.14_7.14.0-2_*"), "amdrocm-new-dev7.14 (= 7.14.0-2)");
    repo.rockpkg("verify --rebuild").ok();

    repo.rockpkg("build --version 7.15.0").ok().never_says("not indexed");
    assert_eq!(needs("amdrocm-old_7.15.0-1_*"), "amdrocm-new (= 7.15.0-1)");
    assert_eq!(tree::find(&repo.out(), "amdrocm-old*7.15.0*").len(), 1);
}

#[test]
#[ignore = "a rare case that takes seconds with dnf"]
fn dnf_skips_a_release_in_which_another_package_was_the_successor() {
    require!("root", "dnf", "rpm", "rpmbuild");
    let repo = repo_for(&["gfx942"], &["rhel9"]);
    recipe(&repo, "old", &["share/new/host.txt"], "");
    repo.rockpkg("build").ok();
    let client = repo.client(Manager::Dnf, "stable");
    client.install(&["amdrocm-old7.14"]).ok();
    drop_recipe(&repo, "old");
    recipe(&repo, "new", &["share/new/host.txt"], "");
    repo.rockpkg("build --release 2").ok();
    repo.per_target("new");
    repo.rockpkg("build --release 3").ok();
    client.upgrade().ok();
    assert_eq!(Vec::from_iter(client.installed("amdrocm").into_values()), ["7.14.0-3"; 3]);
}

#[test]
#[ignore = "a rare case that takes seconds with apt"]
fn a_recipe_that_becomes_a_metapackage_leaves_no_alternatives() {
    require!("root", "apt-get");
    let repo = repo_for(&["gfx942"], &["debian12"]);
    repo.per_target("old").append("recipes/old.toml", "[package.target]\nfiles = [\"share/old/host.txt\"]");
    repo.rockpkg("build").ok();
    let client = repo.client(Manager::Apt, "stable");
    client.install(&["amdrocm-old"]).ok();
    repo.per_target("new").recipe("old", "summary = \"Old\"\n[package]\ndepends = [\"new\"]");
    repo.rockpkg("build --release 2").ok();
    client.upgrade().ok();
    assert_eq!(files_of(&client), ["share/new/host.txt:host", "share/new/tuning-gfx942.txt:gfx942"]);
    client.sh("apt-get -y autoremove 'amdrocm-*'").ok();
    client.assert_clean();
}

#[test]
fn a_trial_upgrades_from_the_previous_release_and_installs_rivals_in_turn() {
    if !has_every_client() {
        return;
    }
    // The next test has dnf.
    let repo = repo_for(&["gfx942"], &["debian12", "sles15"]);
    recipe(&repo, "old", &["share/renamed"], "");
    repo.rockpkg("build").ok();
    drop_recipe(&repo, "old");
    recipe(&repo, "new", &["share/renamed"], "");
    recipe(&repo, "rival", &["share/rival"], "conflicts = [\"new\"]");
    repo.rockpkg("build --release 2").ok();
    let report = repo.rockpkg("verify --install --json").ok().json();
    let cells = report["install"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(cells.iter().map(|cell| [&cell["result"], &cell["upgraded_from"]])),
        [["passed", "7.14.0-1"]; 2]
    );
}

#[test]
fn a_trial_fails_if_only_the_upgrade_does() {
    require!("root", "dnf", "rpm");
    let repo = repo_for(&["gfx942"], &["rhel9"]);
    recipe(&repo, "a", &["share/x/inner"], "");
    repo.rockpkg("build").ok();
    recipe(&repo, "a", &["share/a"], "");
    recipe(&repo, "b", &["share/b"], "");
    repo.symlink("recipes/b/share/x", "b");
    repo.append("recipes/a.toml", "depends = [\"b\"]");
    repo.rockpkg("build --release 2")
        .ok()
        .says("share/x is a folder in only one of amdrocm-a7.14 7.14.0-1 and amdrocm-b7.14");
    repo.rockpkg("verify --install").exits(1).says("upgrade from 7.14.0-1").says("conflicts with file");
}

#[test]
fn a_trial_does_not_upgrade_from_a_release_of_which_only_a_part_was_built() {
    require!("root", "apt-get");
    let repo = repo_for(&["gfx942"], &["debian12"]);
    recipe(&repo, "a", &["share/a"], "");
    recipe(&repo, "b", &["share/b"], "");
    repo.rockpkg("build").ok();
    repo.rockpkg("build --release 2").ok();
    repo.rockpkg("build a --release 3").ok();
    repo.rockpkg("build --release 4").ok();
    repo.rockpkg("verify --install --json").ok().json_is("/install/0/upgraded_from", "7.14.0-2");
}

#[test]
fn a_trial_takes_this_machine_s_python_for_the_one_that_an_rpm_requires() {
    require!("root", "zypper", "rpm", "/usr/bin/python3");
    let repo = repo_for(&["gfx942"], &["sles15"]);
    let version = sh("/usr/bin/python3 -c 'import sys; print(\"%d.%d\" % sys.version_info[:2])'").run().ok().stdout;
    let needing =
        |version: &str| format!("external = [\"python3\", {{ rpm = \"python(abi)\", version = \"= {version}\" }}]");
    recipe(&repo, "tool", &["share/tool"], &needing(version.trim()));
    repo.rockpkg("build").ok();
    repo.rockpkg("verify --install --json").ok().json_is("/install/0/result", "passed");
    recipe(&repo, "tool", &["share/tool"], &needing("3.99"));
    repo.rockpkg("build --release 2").ok();
    repo.rockpkg("verify --install").says("this machine lacks python(abi) (= 3.99)");
}
