//! `repo history`, `diff` and `rollback`, and installing an older version.

use super::with_recipe;
use crate::harness::{Foreign, Manager, Repo, require, with_each_format};

with_each_format!(a_client_that_saw_the_newer_index_follows_a_rollback);

fn a_client_that_saw_the_newer_index_follows_a_rollback(manager: Manager) {
    let repo = Repo::new();
    repo.publish(manager, &[Foreign::new("t-tool", "1.0-1")]);
    repo.publish(manager, &[Foreign::new("t-tool", "2.0-1")]);
    let client = repo.client(manager, "stable");
    repo.rockpkg("repo rollback").ok().says("published as snapshot 3");
    client.refresh().ok();
    client.install(&["t-tool"]).ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "1.0-1");
}

#[test]
fn each_change_is_a_snapshot_that_can_be_compared_and_returned_to() {
    require!("dpkg-deb", "rpmbuild");
    let repo = Repo::new();
    repo.publish(Manager::Apt, &[Foreign::new("t-old", "1.0-1")]);
    repo.rockpkg("repo rollback").exits(2).says("no earlier snapshot");
    repo.publish(Manager::Dnf, &[Foreign::new("t-new", "1.0-1")]);
    repo.rockpkg("repo remove t-old").ok();

    let reading = |words: &str| repo.untouched_by(|| repo.rockpkg_keyless(words));
    let history = reading("repo history --limit 2 --json").ok().json_is("/snapshots/0/action", "remove t-old");
    assert!(history.json_is("/snapshots/1/id", 2).json()["snapshots"][2].is_null());
    reading("repo history").ok().says("add 1 package to debian12");
    reading("repo diff").ok().says("- t-old 1.0-1 debian12").says("From stable@2 to stable@3: 0 added, 1 removed");
    reading("repo diff 1 --json").ok().json_is("/added/0/name", "t-new").json_is("/removed/0/name", "t-old");
    reading("repo diff stable@3 2").ok().says("+ t-old").never_says("t-new");
    reading("repo diff 9").exits(2).says("has no snapshot 9");
    repo.untouched_by(|| {
        repo.rockpkg("repo rollback --to 1 --dry-run").ok().says("+ t-old").says("- t-new");
        repo.rockpkg("repo rollback --to 9").exits(2).says("has no snapshot 9");
        repo.rockpkg("repo rollback --to 3").ok().says("no package changed");
    });

    repo.rockpkg("repo rollback --to 1").ok();
    assert_eq!(repo.listed(""), ["t-old 1.0-1"]);
    reading("repo diff 1").ok().says("0 added, 0 removed");
    repo.rockpkg("verify").ok();
    repo.rockpkg("repo prune --channel stable --grace 0s").ok();
    repo.untouched_by(|| repo.rockpkg("repo rollback --to 2").exits(1).says("can no longer be restored"));
}

#[test]
fn the_pin_in_the_manual_makes_apt_install_an_older_version() {
    require!("root", "apt-get");
    let manual = include_str!("../../../docs/repository.md");
    let pin = manual.split("```").find(|block| block.contains("Pin-Priority:")).unwrap();
    let repo = with_recipe(&["deb"], &["debian12"]);
    repo.rockpkg("build").ok();
    repo.rockpkg("build --version 7.14.1").ok();
    let client = repo.client(Manager::Apt, "stable");
    client.install(&["amdrocm-blas7.14-gfx942=7.14.0-1"]).fails();
    client.install(&["amdrocm-blas7.14-gfx942"]).ok();

    client.write("/etc/apt/preferences.d/amdrocm", pin);
    client.install(&["--allow-downgrades", "amdrocm-blas7.14-gfx942", "amdrocm-blas7.14-gfx90a"]).ok();
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm").into_values().collect::<Vec<_>>(), ["7.14.0-1"; 3]);
}
