//! A client refuses what the repository's key did not sign.

use std::path::Path;

use crate::harness::{Client, Execute, Manager, Workspace, other_key, require, sh, tree, with_each_manager};

with_each_manager!(
    a_changed_package_is_refused,
    a_changed_index_is_refused,
    a_changed_release_file_is_refused,
    the_same_repository_signed_by_another_key_is_refused,
);

fn published(manager: Manager) -> Workspace {
    let workspace = Workspace::new();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&["--distro", manager.distro()]);
    workspace
}

fn by_manager(manager: Manager, texts: [&'static str; 3]) -> &'static str {
    texts[manager as usize]
}

/// Writes a new file, so that the old one's hard links stay as they are.
pub fn rewrite(path: &Path, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    let bytes = fs_err::read(path).unwrap();
    fs_err::remove_file(path).unwrap();
    fs_err::write(path, change(bytes)).unwrap();
}

#[track_caller]
fn assert_installs_nothing(client: &Client) {
    client.install(&["amdrocm-notes"]).fails();
    client.assert_clean();
}

fn a_changed_package_is_refused(manager: Manager) {
    let workspace = published(manager);
    let client = Client::new(manager).with(&workspace.out(), "stable");
    tree::damage(&workspace.published("stable", "amdrocm-notes7.14[-_]*.{deb,rpm}"));
    let complaint = by_manager(manager, ["Hash Sum mismatch", "checksum", "verification failed"]);
    client.install(&["amdrocm-notes7.14"]).fails().says(complaint);
    client.assert_clean();
}

fn a_changed_index_is_refused(manager: Manager) {
    let workspace = published(manager);
    let folder = workspace.out().join("stable").join(manager.distro());
    let indexes = tree::find(&folder.join(by_manager(manager, ["dists/stable/main", "x86_64", "x86_64"])), "*");
    for path in indexes.iter().filter(|path| fs_err::read(path).unwrap().starts_with(&[0x1f, 0x8b])) {
        // Only the time in gzip's header changes, so nothing but the signed hash can tell.
        rewrite(path, |bytes| [&bytes[..4], &[1], &bytes[5..]].concat());
    }
    let client = Client::new(manager);
    let complaint = by_manager(manager, ["Hash Sum mismatch", "checksum", "Digest verification failed"]);
    client.add(&workspace.out(), "stable", manager.distro()).fails().says(complaint);
    assert_installs_nothing(&client);
}

fn a_changed_release_file_is_refused(manager: Manager) {
    let workspace = published(manager);
    let (name, old, new) = match manager {
        Manager::Apt => ("InRelease", "Label: ", "Label: x"),
        _ => ("repomd.xml", "<revision>", "<revision>1"),
    };
    rewrite(&workspace.published("stable", name), |bytes| String::from_utf8(bytes).unwrap().replace(old, new).into());
    let client = Client::new(manager);
    client.add(&workspace.out(), "stable", manager.distro()).fails().says("ignature");
    assert_installs_nothing(&client);
}

fn the_same_repository_signed_by_another_key_is_refused(manager: Manager) {
    let workspace = published(manager);
    let flags = ["build", "--distro", manager.distro(), "--out", "other"];
    workspace.keyless().args(flags).arg("--key").arg(other_key()).run().ok();
    let part = format!("stable/{}/{}", manager.distro(), by_manager(manager, ["dists", "x86_64", "x86_64"]));
    fs_err::remove_dir_all(workspace.out().join(&part)).unwrap();
    tree::copy(&workspace.path("other").join(&part), &workspace.out().join(&part));

    let client = Client::new(manager);
    client.add(&workspace.out(), "stable", manager.distro()).fails().says("ignature");
    assert_installs_nothing(&client);
}

#[test]
fn an_rpm_carries_a_signature_of_its_own() {
    require!("rpmkeys");
    let workspace = published(Manager::Dnf);
    let package = workspace.published("stable", "amdrocm-notes7.14-*.rpm");
    let rpmkeys = |arguments: &[&Path]| {
        sh(r#"rpmkeys --dbpath "$PWD/rpmdb" "$@""#).args(arguments).current_dir(workspace.root()).run()
    };
    let check = || rpmkeys(&["--checksig".as_ref(), &package]);
    check().fails().says("SIGNATURES NOT OK");
    rpmkeys(&["--import".as_ref(), &workspace.out().join("key.asc")]).ok();
    check().ok().says("digests signatures OK");
    rewrite(&package, |bytes| [&bytes[..bytes.len() - 1], &[!bytes[bytes.len() - 1]]].concat());
    check().fails().says("NOT OK");
}
