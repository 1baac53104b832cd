//! dnf5 and rpm 6, which have resolvers and signature checks of their own.

use super::alternatives::tuning::{PACKAGES, assert_files, publish};
use super::tampering::rewrite;
use crate::harness::{Client, Execute, Manager, Run, Workspace, available, other_key, tools, tree};

fn can_run() -> bool {
    available(&["root", "rpmbuild", &tools::unpacked("forky/usr/bin/dnf5"), &Manager::Dnf.alternatives()])
}

fn published() -> Workspace {
    let workspace = Workspace::new();
    publish(&workspace, Manager::Dnf, "1", &["first.db"]);
    workspace
}

/// With the `.repo` file alone, so dnf5 has to fetch the key that the file names.
fn client_of(workspace: &Workspace) -> Client {
    let client = Client::dnf5();
    client.share(&workspace.out());
    client.add_file("rocm.repo", &fs_err::read_to_string(workspace.published("stable", "*.repo")).unwrap());
    client
}

#[track_caller]
fn refusal(workspace: &Workspace) -> Run {
    let client = client_of(workspace);
    let run = client.install(&PACKAGES).fails();
    client.assert_clean();
    run
}

#[test]
fn two_targets_install_upgrade_and_leave_nothing() {
    if !can_run() {
        return;
    }
    let workspace = published();
    let client = client_of(&workspace);
    client.write("/sys/class/kfd/kfd/topology/nodes/1/properties", "gfx_target_version 90402\n");
    client.install(&PACKAGES).ok().never_says("skipped OpenPGP checks");
    assert_eq!(client.installed("gpg-pubkey").len(), 1, "the packages' signatures were checked");
    assert_files(&client, &["first.db=gfx942"]);

    publish(&workspace, Manager::Dnf, "2", &["second.db"]);
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm").into_values().collect::<Vec<_>>(), ["7.14.0-2"; 3]);
    assert_files(&client, &["second.db=gfx942"]);
    client.run(&["rpm", "--verify", "--all", "amdrocm*"]).ok().prints("");

    client.remove(&[PACKAGES[1]]).ok();
    assert_files(&client, &["second.db=gfx90a"]);
    client.remove(&[PACKAGES[0]]).ok();
    client.assert_clean();
}

#[test]
fn a_changed_package_is_refused() {
    if !can_run() {
        return;
    }
    let workspace = published();
    tree::damage(&workspace.published("stable", "amdrocm-k7.14-gfx942-*.rpm"));
    refusal(&workspace).says("checksum");
}

#[test]
fn a_changed_index_is_refused() {
    if !can_run() {
        return;
    }
    let workspace = published();
    // Only the time in gzip's header changes, so nothing but the signed hash can tell.
    rewrite(&workspace.published("stable", "*-primary.xml.gz"), |bytes| [&bytes[..4], &[1], &bytes[5..]].concat());
    refusal(&workspace).says("checksum");
}

#[test]
fn a_changed_repomd_is_refused() {
    if !can_run() {
        return;
    }
    let workspace = published();
    rewrite(&workspace.published("stable", "repomd.xml"), |bytes| {
        String::from_utf8(bytes).unwrap().replace("<revision>", "<revision>1").into()
    });
    refusal(&workspace).says("Bad PGP signature");
}

#[test]
fn a_repository_that_another_key_signed_is_refused() {
    if !can_run() {
        return;
    }
    let workspace = published();
    workspace.keyless().args(["build", "--distro", "rhel9", "--out", "other", "--key"]).arg(other_key()).run().ok();
    let part = "stable/rhel9/x86_64";
    fs_err::remove_dir_all(workspace.out().join(part)).unwrap();
    tree::copy(&workspace.path("other").join(part), &workspace.out().join(part));
    refusal(&workspace).says("Signing key not found");
}
