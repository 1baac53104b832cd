//! A path changes its package, and nothing is written by hand.

use super::support::{clients_with, deb_field, drop_recipe, files_of, has_every_client, recipe, repo, repo_for};
use crate::harness::{Manager, PREFIX, TARGETS, require, tree};

const CONFIG: &str = "config = [\"etc/*\"]";

#[test]
fn a_file_moves_to_another_recipe_and_clients_upgrade_from_a_release_that_was_promoted_and_pruned() {
    if !has_every_client() {
        return;
    }
    let repo = repo();
    let release = |number: u32| {
        repo.rockpkg(&format!("build --channel staging --release {number}")).ok();
        repo.rockpkg("repo promote staging stable --version 7.14.0").ok();
    };
    recipe(&repo, "a", &["share/a", "share/moved", "etc/site.conf"], CONFIG);
    recipe(&repo, "b", &["share/b"], "");
    release(1);
    let clients = clients_with(&repo, &["amdrocm-a7.14", "amdrocm-b7.14"]);

    // The paths are in no package of release 2, so comparing with the release before would miss them.
    recipe(&repo, "a", &["share/a"], "");
    release(2);
    for channel in ["staging", "stable"] {
        repo.rockpkg(&format!("repo prune --channel {channel} --keep 1 --grace 0")).ok();
    }
    recipe(&repo, "b", &["share/b", "share/moved"], CONFIG);
    repo.file("recipes/b/etc/site.conf", "a");
    repo.rockpkg("build --release 3").ok();

    let deb = repo.published("stable/debian12", "amdrocm-b7.14_7.14.0-3_*");
    assert_eq!(["Breaks", "Replaces"].map(|field| deb_field(&deb, field)), ["amdrocm-a7.14 (<< 7.14.0-2)"; 2]);
    for client in clients {
        client.write(&format!("{PREFIX}/etc/site.conf"), "edited");
        // Asking for the one package must bring the other along.
        client.refresh().ok();
        client.manage(&[if client.manager == Manager::Dnf { "upgrade" } else { "install" }, "amdrocm-b7.14"]).ok();
        assert_eq!(Vec::from_iter(client.installed("amdrocm").into_values()), ["7.14.0-3"; 2], "{:?}", client.manager);
        let mut files = files_of(&client);
        files.retain(|file| file != "etc/site.conf.rpmnew:a");
        assert_eq!(files, ["etc/site.conf:edited", "share/a:a", "share/b:b", "share/moved:b"], "{:?}", client.manager);
    }
}

#[test]
fn the_same_history_gives_the_same_bytes_and_later_history_changes_none() {
    let [repo, twin] = [(); 2].map(|()| repo_for(&["gfx942"], &["debian12", "rhel9"]));
    for repo in [&repo, &twin] {
        recipe(repo, "a", &["share/a", "share/moved"], "");
        recipe(repo, "old", &["share/renamed"], "");
        repo.rockpkg("build").ok();
        recipe(repo, "a", &["share/a"], "");
        drop_recipe(repo, "old");
        recipe(repo, "b", &["share/moved", "share/renamed"], "");
        repo.rockpkg("build --release 3").ok();
    }
    assert_eq!(tree::packages(&repo.out()), tree::packages(&twin.out()));
    repo.untouched_by(|| repo.rockpkg("build --release 3").ok());
    repo.rockpkg("verify --rebuild").ok().says("Built again: 10 identical.");

    // A lower release comes late, and has one more path in another package.
    recipe(&repo, "a", &["share/a", "share/moved"], "");
    recipe(&repo, "b", &["share/b"], "");
    recipe(&repo, "late", &["share/renamed"], "");
    let late = repo.rockpkg("build --release 2").ok().says("apt may refuse to upgrade 7.14.0-2 to 7.14.0-3");
    late.says("amdrocm-late7.14 has files of amdrocm-b7.14").never_says("amdrocm-a7.14 has files");
    tree::copy(&twin.path("recipes"), &repo.path("as-in-3"));
    repo.untouched_by(|| repo.rockpkg("build --release 3 --recipes as-in-3 --json").ok().json_is("/snapshot", ()));

    let before = tree::packages(&twin.out());
    for lost in tree::find(&twin.out(), "amdrocm-{b,old}7.14[-_]7.14.0-3*") {
        fs_err::remove_file(lost).unwrap();
    }
    twin.rockpkg("verify --repair").ok();
    assert_eq!(tree::packages(&twin.out()), before);
}

#[test]
fn a_release_waits_for_the_package_that_it_took_a_file_from() {
    require!("dpkg-deb");
    let repo = repo_for(&TARGETS, &["debian12"]);
    recipe(&repo, "a", &["share/a", "share/moved"], "");
    recipe(&repo, "b", &["share/b"], "");
    repo.rockpkg("build").ok();
    recipe(&repo, "a", &["share/a"], "");
    recipe(&repo, "b", &["share/b", "share/moved"], "");
    repo.rockpkg("build b --release 2").ok().says("amdrocm-b7.14 7.14.0-2 has files of amdrocm-a7.14 (<< 7.14.0-2)");
    assert_eq!(repo.listed("amdrocm-b7.14"), ["amdrocm-b7.14 7.14.0-1", "amdrocm-b7.14 7.14.0-2 unindexed"]);
    repo.rockpkg("build a --release 2").ok().never_says("not indexed");
    repo.rockpkg("build b --release 3").ok().never_says("not indexed");
    repo.rockpkg("repo remove amdrocm-a amdrocm-a7.14 --version 7.14.0-2").exits(2).says("has files of");
}

#[test]
fn what_is_taken_from_another_series_is_rebuilt_when_names_start_with_the_series() {
    require!("dpkg-deb");
    let repo = repo_for(&["gfx942"], &["debian12"]);
    repo.replace("arch-matrix.toml", "core-{{ series }}", "core-7.14");
    repo.replace(
        "arch-matrix.toml",
        "[product]",
        "[product]\npackage-names = '{{ product }}{{ series }}-{{ recipe }}'",
    );
    recipe(&repo, "a", &["share/a"], "");
    repo.rockpkg("build").ok();
    repo.rockpkg("repo remove * --version 7.14.0").ok();
    repo.rockpkg("build --version 7.15.0").ok();
    assert_eq!(deb_field(&repo.published("stable", "amdrocm7.15-a_*"), "Breaks"), "amdrocm7.14-a (<= 7.14.0-1)");
    repo.rockpkg("verify --rebuild").ok();
}

#[test]
#[ignore = "a rare case that takes seconds with three package managers"]
fn a_series_takes_the_prefix_of_a_retired_one() {
    if !has_every_client() {
        return;
    }
    let repo = repo();
    repo.replace("arch-matrix.toml", "core-{{ series }}", "core-7.14");
    recipe(&repo, "a", &["share/a"], "");
    repo.recipe("all", "summary = \"All\"\n[package]\ndepends = [\"a\"]");
    repo.rockpkg("build").ok();
    let clients = clients_with(&repo, &["amdrocm-all"]);
    repo.rockpkg("repo remove * --version 7.14.0").ok();
    repo.rockpkg("build --version 7.15.0").ok();
    for client in clients {
        client.upgrade().ok();
        let names = Vec::from_iter(client.installed("amdrocm").into_keys());
        assert_eq!(names, ["amdrocm-a7.15", "amdrocm-all", "amdrocm-all7.15"], "{:?}", client.manager);
    }
    repo.rockpkg("verify --rebuild").ok();
}

#[test]
#[ignore = "a rare case that takes seconds with apt"]
fn a_folder_of_one_deb_becomes_a_file_of_another_and_the_other_way() {
    require!("root", "apt-get");
    let repo = repo_for(&["gfx942"], &["debian12"]);
    let releases: [[&[&str]; 3]; 2] = [
        [&["share/a", "share/x/inner"], &["share/b", "share/y"], &["share/c"]],
        [&["share/a"], &["share/b"], &["share/c"]],
    ];
    let write = |paths: [&[&str]; 3]| {
        ["a", "b", "c"].iter().zip(paths).for_each(|(name, paths)| recipe(&repo, name, paths, ""))
    };
    write(releases[0]);
    fs_err::create_dir(repo.path("recipes/c/share/empty")).unwrap();
    repo.rockpkg("build").ok();
    let client = repo.client(Manager::Apt, "stable");
    client.install(&["amdrocm-a", "amdrocm-b", "amdrocm-c"]).ok();
    write(releases[1]);
    recipe(&repo, "d", &["share/x", "share/y/inner", "share/empty"], "");
    repo.rockpkg("build --release 2").ok();
    client.refresh().ok();
    client.install(&["amdrocm-d"]).ok();
    assert_eq!(
        files_of(&client),
        ["share/a:a", "share/b:b", "share/c:c", "share/empty:d", "share/x:d", "share/y/inner:d"]
    );
}
