//! Later runs: `--latest`, and packages that upstream rebuilt.

use serde_json::json;

use super::super::support::{Mirror, fetched_packages};
use super::upstream::{Upstream, packages};
use crate::harness::{Client, Foreign, Manager, Repo, Server, other_key, require, tree};

#[test]
fn latest_drops_old_versions_and_what_only_they_needed() {
    require!("gpg");
    let first = "
        tool 1-1; Depends: old (= 1-1), shared
        tool 2-1; Depends: lib, shared
        old 1-1
        lib 1-1
        shared 1-1
        notes 1-1; Depends: paper (= 1-1)
        notes 2-1; Depends: paper
        paper 1-1";
    let upstream = Upstream::new(Manager::Apt, &packages(first));
    let part = upstream.part();
    part.run("tool --latest 0").exits(2).says("--latest");
    part.run("tool notes").ok();
    let others = "notes=1-1 notes=2-1 paper=1-1 shared=1-1";

    upstream.publish(&packages(&format!("{first}\ntool 1:0.5-1; Depends: lib\nlib 2-1")));
    part.run("tool --latest 2 --dry-run").ok().says("3 removed");
    part.run("tool --latest 2").ok();
    assert_eq!(part.contents(), format!("lib=2-1 {others} tool=1:0.5-1 tool=2-1"));
    part.run("tool notes --latest 1 --grace 0s").ok();
    assert_eq!(part.contents(), "lib=2-1 notes=2-1 paper=1-1 tool=1:0.5-1");
    part.run("tool notes --latest 1 --grace 0s --json").ok().json_is("/copied_files", 0);
    assert_eq!(part.mirror.files("*.deb").len(), 4);
    part.run("tool").ok();
    assert!(part.contents().contains("old=1-1 paper=1-1 shared=1-1 tool=1-1"));
    part.mirror.verify("").ok();
}

#[test]
fn a_part_of_our_own_repository_indexes_the_newest_versions() {
    let (upstream, package) = (Repo::new(), |name, version, fields| Foreign::new(name, version).with(fields));
    let first = [("tool", "Depends: lib (= 1-1)"), ("lib", "Depends: core (= 1-1)"), ("core", "")];
    upstream.publish(Manager::Apt, &first.map(|(name, fields)| package(name, "1-1", fields)));
    let second = [("tool", "Depends: core (= 2-1)"), ("lib", "Depends: core (= 2-1)"), ("core", "")];
    upstream.publish(Manager::Apt, &second.map(|(name, fields)| package(name, "2-1", fields)));
    let mirror = Mirror::of(upstream.out().display(), &upstream.out().join("key.asc"));
    let run = |flags: &str| mirror.run(&format!("{flags} --json --key {}", other_key().display())).ok();
    run("tool").json_is("/changes/0/held", json!([])).json_is("/copied_files", 6);
    run("--latest 1").json_is("/exact", false);
    assert_eq!(mirror.packages(), ["core", "lib", "tool"].map(|name| format!("debian12 {name} 2-1")));
    mirror.verify("").ok();
}

fn a_rebuilt_package_is_kept_and_the_run_goes_on(manager: Manager) {
    let needs = if manager == Manager::Apt { "Depends" } else { "Requires" };
    let rest = "before 1-1\nafter 1-1";
    let upstream = Upstream::new(manager, &packages(&format!("tool 1-1; {needs}: before\n{rest}")));
    let server = Server::start(&upstream.repo.public());
    let part = upstream.part_from(server.url());
    part.run("tool").ok();
    let file = tree::find_one(&part.out(), "tool*1-1*");
    let mirrored = tree::sha256(&file);

    upstream.publish(&packages(&format!("tool 1-1; {needs}: after\ntool 2-1\n{rest}")));
    let run = part.run("tool --json").ok().stderr_has("upstream rebuilt tool 1-1").stderr_has("kept the build");
    let arch = if manager == Manager::Apt { "amd64" } else { "x86_64" };
    let entry = |kept| json!([{"channel": "stable", "distro": manager.distro(), "name": "tool", "version": "1-1", "arch": arch, "kept": kept}]);
    run.json_is("/rebuilt", entry(true));
    server.take_requests();
    part.run("tool --latest 2 --json").ok().json_is("/rebuilt", entry(true));
    assert_eq!((fetched_packages(&server), tree::sha256(&file)), (vec![], mirrored));
    assert_eq!(part.contents(), "before=1-1 tool=1-1 tool=2-1");
    if manager == Manager::Apt {
        Client::new(manager).with(&part.out(), "stable").install(&["tool=1-1"]).ok();
    }
    part.run("tool --channel staging --json").ok().json_is("/rebuilt/0/kept", true);

    // With our build lost, the version cannot be published again.
    fs_err::remove_file(&file).unwrap();
    part.run("tool --json").ok().stderr_has("left it out").json_is("/rebuilt", entry(false));
    part.mirror.verify("").ok();
}

#[test]
fn a_rebuilt_deb_is_kept() {
    require!("root", "apt-get", "gpg");
    a_rebuilt_package_is_kept_and_the_run_goes_on(Manager::Apt);
}

#[test]
fn a_rebuilt_rpm_is_kept() {
    require!("gpg", "rpmbuild", "createrepo_c");
    a_rebuilt_package_is_kept_and_the_run_goes_on(Manager::Dnf);
}
