//! `repo snapshot`

use crate::harness::{Foreign, Manager, Repo, require, tree, with_each_format};

with_each_format!(a_snapshot_stays_as_it_was_while_its_channel_moves_on);

fn a_snapshot_stays_as_it_was_while_its_channel_moves_on(manager: Manager) {
    let repo = Repo::new();
    repo.publish(manager, &[Foreign::new("t-tool", "1.0-1")]);
    repo.rockpkg("repo snapshot paper-2026").ok().stdout_has("/snapshots/paper-2026");
    let folder = repo.out().join("snapshots/paper-2026");
    let frozen = tree::listing(&folder);
    repo.untouched_by(|| {
        repo.rockpkg("repo snapshot paper-2026").ok();
        repo.rockpkg("repo snapshot ../stable").exits(2).says("cannot name a folder");
        repo.rockpkg("repo snapshot early --channel rc").exits(2).says("nothing was published to `rc`");
    });

    repo.publish(manager, &[Foreign::new("t-tool", "2.0-1")]);
    repo.rockpkg("repo prune --channel stable --keep 1 --grace 0s").ok().says("1 removed");
    repo.untouched_by(|| repo.rockpkg("repo snapshot paper-2026").exits(2).says("never changes"));
    tree::assert_matches(&folder, &frozen);
    assert_eq!(repo.listed("--channel snapshots/paper-2026"), ["t-tool 1.0-1"]);
    repo.rockpkg("repo diff snapshots/paper-2026 stable").ok().says("+ t-tool 2.0-1").says("- t-tool 1.0-1");
    repo.rockpkg("verify").ok().says("snapshots/paper-2026");
    let client = repo.client(manager, "snapshots/paper-2026");
    client.install(&["t-tool"]).ok();
    assert_eq!(client.installed("t-tool")["t-tool"], "1.0-1");

    repo.rockpkg("repo promote snapshots/paper-2026 stable --version 1.0").ok();
    assert_eq!(repo.listed(""), ["t-tool 1.0-1", "t-tool 2.0-1"]);
}

#[test]
fn a_deleted_snapshot_leaves_mirrors_too_and_its_name_is_never_given_again() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let mirror = |from: &str| repo.rockpkg_keyless(&format!("mirror {from} --trust repo-out/key.asc --out mirror"));
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "1.0-1")]);
    repo.rockpkg("repo snapshot paper").ok();
    repo.rockpkg("repo snapshot paper-2").ok();
    mirror("repo-out").ok();
    tree::copy(&repo.out(), &repo.path("stale"));
    repo.untouched_by(|| {
        repo.rockpkg("repo snapshot papre --delete").exits(2).says("did you mean `paper`");
        repo.rockpkg("repo snapshot paper --delete --dry-run").ok().says("Would delete");
    });

    repo.rockpkg("repo snapshot paper --delete").ok().says("Deleted");
    repo.untouched_by(|| repo.rockpkg("repo snapshot paper").exits(2).says("never given twice"));
    // What a run that was killed would leave.
    repo.file("repo-out/snapshots/paper/debian12/left", "");
    repo.rockpkg("repo snapshot paper --delete").ok().says("Deleted 1 file");
    mirror("repo-out").ok();
    mirror("stale").exits(1).says("older");
    for copy in ["repo-out", "mirror"] {
        assert!(!repo.path(copy).join("snapshots/paper").exists(), "{copy}");
        repo.rockpkg(&format!("verify --out {copy}")).ok().says("(stable, snapshots/paper-2)");
    }
}
