//! `repo prune`

use jiff::{SignedDuration, Timestamp};

use super::with_recipe;
use crate::harness::{Foreign, Manager, Repo, require, tree};

#[test]
fn versions_are_counted_in_each_series_and_target() {
    let repo = with_recipe(&["deb", "tarball"], &["debian12"]);
    for flags in ["--version 7.13.0", "", "--release 2", "--release 3", "--release 4 --gfx gfx942"] {
        repo.rockpkg(&format!("build {flags}")).ok();
    }
    let prune = "repo prune --channel stable --keep 2 --grace 0s --json";
    let foreseen = repo.untouched_by(|| repo.rockpkg(&format!("{prune} --dry-run")).ok().json());
    let done = repo.rockpkg(prune).ok().json();
    assert_eq!((&foreseen["removed"], &foreseen["deleted_files"]), (&done["removed"], &done["deleted_files"]));

    let versions = |flags: &str| -> Vec<String> {
        repo.listed(flags).iter().map(|line| line.split_once(' ').unwrap().1.into()).collect()
    };
    assert_eq!(versions("--distro debian12 --gfx gfx90a"), ["7.13.0-1", "7.14.0-2", "7.14.0-3"]);
    assert_eq!(versions("--distro debian12 --gfx gfx942"), ["7.13.0-1", "7.14.0-2", "7.14.0-3", "7.14.0-4 unindexed"]);
    assert_eq!(versions("--distro debian12 amdrocm-blas"), ["7.13.0-1", "7.14.0-2", "7.14.0-3"]);
    assert_eq!(versions("--distro tarball --gfx gfx90a"), ["7.13.0-1", "7.14.0-2", "7.14.0-3"]);
    assert_eq!(versions("--distro tarball --gfx gfx942"), ["7.13.0-1", "7.14.0-3", "7.14.0-4"]);
    assert_eq!(tree::find(&repo.out(), "*.{deb,tar.gz}").len(), repo.listed("").len());
    repo.rockpkg("verify").ok();

    repo.replace("recipes/blas.toml", "echo host", "echo changed");
    repo.untouched_by(|| repo.rockpkg("build --release 1").exits(1).says("a version never changes"));
    repo.rockpkg("build --release next").ok().says("7.14.0-5");
}

#[test]
fn nightlies_are_kept_by_their_date_and_the_newest_always() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let nightly = |name: &str, age: i64| {
        let day = Timestamp::now() - SignedDuration::from_hours(24 * age);
        let version = format!("7.14.0~a{}-1", day.strftime("%Y%m%d"));
        repo.deb(Foreign::new(name, &version));
        format!("{name} {version}")
    };
    let [_, second, third, fourth] = [40, 30, 5, 0].map(|age| nightly("t-busy", age));
    let [first_idle, last_idle] = [90, 80].map(|age| nightly("t-idle", age));
    repo.add(&["made"], "--distro debian12 --channel nightly").ok();
    repo.untouched_by(|| {
        repo.rockpkg("repo prune --channel nightly").ok().says("no package changed");
        repo.rockpkg("repo prune --channel nightly --keep 0").exits(2);
        repo.rockpkg("repo prune --keep 1").exits(2).says("--channel");
    });

    repo.rockpkg("repo prune --channel nightly --keep-days 10 --keep 3").ok();
    assert_eq!(repo.listed(""), [&*second, &third, &fourth, &first_idle, &last_idle]);
    repo.rockpkg("repo prune --channel nightly --keep-days 10").ok();
    assert_eq!(repo.listed(""), [third, fourth, last_idle]);
}

#[test]
fn old_snapshots_expire_here_and_in_mirrors_and_their_versions_stay_taken() {
    let repo = with_recipe(&["deb"], &["debian12"]);
    let objects = |out: &str| tree::find(&repo.path(out).join("stable/state/objects"), "*").len();
    let mut counts = Vec::new();
    for _ in 0..7 {
        repo.rockpkg("build --release next").ok();
        repo.rockpkg("repo prune --channel stable --keep 2 --grace 0").ok();
        repo.rockpkg_keyless("mirror repo-out --out copy --trust repo-out/key.asc --grace 0").ok();
        counts.push(objects("repo-out"));
    }
    // Each night adds the objects of its two snapshots, and the path log's come and go.
    assert!(counts[6] <= counts[4] + 2 * 2 + 1, "{counts:?}");
    assert_eq!(objects("copy"), objects("repo-out"));
    repo.rockpkg_keyless("mirror repo-out --out fresh --trust repo-out/key.asc").ok();
    for out in ["repo-out", "copy", "fresh"] {
        repo.rockpkg(&format!("verify --repair --out {out}")).ok().never_says("restored ");
    }

    let history = repo.rockpkg("repo history --json").ok().json_is("/snapshots/11/id", 1);
    history.json_is("/snapshots/11/expired", true);
    repo.rockpkg("repo diff").ok();
    repo.rockpkg("repo diff 10").ok().says("7.14.0-7");
    repo.untouched_by(|| repo.rockpkg("repo rollback --to 3").exits(1).says("it has expired"));
    repo.rockpkg("build --release 2").ok().says("published as snapshot");
    repo.replace("recipes/blas.toml", "echo host", "echo changed");
    repo.untouched_by(|| repo.rockpkg("build --release 1").exits(1).says("a version never changes"));
}

#[test]
fn a_snapshot_that_can_be_restored_or_was_just_served_does_not_expire() {
    require!("dpkg-deb");
    let repo = Repo::new();
    for (name, version) in [("t-lib", "1-1"), ("t-tool", "1-1"), ("t-tool", "2-1"), ("t-tool", "3-1")] {
        repo.publish(Manager::Apt, &[Foreign::new(name, version)]);
    }
    repo.rockpkg("repo prune --channel stable --keep 2").ok();
    repo.rockpkg("repo history").ok().never_says("expired");
    repo.rockpkg("repo prune --channel stable --keep 1 --grace 0").ok();
    repo.rockpkg("repo rollback --to 2").exits(1).says("it has expired");
    repo.rockpkg("repo rollback --to 1").ok();
    assert_eq!(repo.listed(""), ["t-lib 1-1"]);
}

#[test]
fn what_a_kept_package_needs_is_kept() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let library = |version| Foreign::new("t-lib", version);
    repo.publish(Manager::Apt, &[library("0.9-1"), library("1.0-1"), library("2.0-1")]);
    let (old, new) = (Foreign::new("t-app", "1.0-1"), Foreign::new("t-app", "2.0-1"));
    repo.publish(Manager::Apt, &[old.with("Depends: t-lib (= 1.0-1)"), new.with("Depends: t-lib (= 4.0-1)")]);
    repo.publish(Manager::Apt, &[library("3.0-1"), library("4.0-1")]);
    repo.rockpkg("repo prune --channel stable --keep 2").ok();
    assert_eq!(repo.listed(""), ["t-app 1.0-1", "t-app 2.0-1", "t-lib 1.0-1", "t-lib 3.0-1", "t-lib 4.0-1"]);
    repo.rockpkg("verify").ok();
}

#[test]
fn a_client_in_mid_update_gets_its_files_until_the_grace_is_over() {
    require!("root", "apt-get");
    let (repo, old) = (Repo::new(), Foreign::new("t-tool", "1.0-1"));
    repo.publish(Manager::Apt, &[old]);
    let client = repo.client(Manager::Apt, "stable");
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "2.0-1")]);
    let pruned = repo.rockpkg("repo prune --channel stable --keep 1 --json").ok().json_is("/deleted_bytes", 0);
    pruned.json_is("/removed/0/version", "1.0-1").json_is("/waiting_files", 3);
    client.install(&["t-tool"]).ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "1.0-1");

    std::thread::sleep(std::time::Duration::from_secs(1));
    repo.rockpkg("repo prune --channel stable --grace 1s").ok().says("Deleted 3 files");
    assert!(repo.published("stable", "*.deb").ends_with("t-tool_2.0-1_amd64.deb"));
    client.upgrade().ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "2.0-1");

    let changed = repo.deb(Foreign { content: Some("other"), ..old });
    repo.untouched_by(|| repo.add(&[changed], "--distro debian12").exits(1).says("a version never changes"));
    repo.publish(Manager::Apt, &[old]).says("1 added");
}
