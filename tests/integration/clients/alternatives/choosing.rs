//! Which target a link leads to after an upgrade. dnf runs RHEL's `update-alternatives`; apt and zypper run Debian's.

use super::tuning::{PACKAGES, assert_files, assert_files_under, publish, publish_with};
use crate::harness::{Client, Manager, PREFIX, Run, Workspace, require, tree, with_each_format, with_each_manager};

with_each_manager!(a_manual_choice_outlasts_renamed_added_and_dropped_files);
with_each_format!(
    a_gpu_that_comes_or_goes_moves_the_link_at_the_next_upgrade,
    a_link_of_the_host_package_may_take_the_place_of_a_renamed_file,
    packages_with_the_scripts_of_an_earlier_release_upgrade,
);

const EARLIER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/clients/alternatives/earlier");
const GPU: &str = "/sys/class/kfd/kfd/topology/nodes/1/properties";

/// rpm's clients only warn of a script that failed, and RHEL's program of a link that it could not make.
#[track_caller]
fn assert_scripts_ran(run: Run) {
    run.ok().never_says("scriptlet failed").never_says("failed to link");
}

fn installed_in_order(workspace: &Workspace, manager: Manager) -> Client {
    let client = Client::new(manager).with(&workspace.out(), "stable");
    for package in PACKAGES {
        assert_scripts_ran(client.install(&[package]));
    }
    client
}

fn choose(client: &Client, file: &str, target: &str) {
    let name = format!("$(basename $(readlink {PREFIX}/share/{file}))");
    client.sh(&format!("update-alternatives --set {name} {PREFIX}/targets/{target}/share/{file}")).ok();
}

#[track_caller]
fn assert_removal_leaves_nothing(client: &Client, packages: &[&str]) {
    assert_scripts_ran(client.remove(packages));
    client.assert_clean();
}

fn a_gpu_that_comes_or_goes_moves_the_link_at_the_next_upgrade(manager: Manager) {
    require!(&manager.alternatives());
    let workspace = Workspace::new();
    publish(&workspace, manager, "1", &["kept.db", "first.db"]);
    let client = installed_in_order(&workspace, manager);
    assert_files(&client, &["first.db=gfx90a", "kept.db=gfx90a"]);

    client.write(GPU, "gfx_target_version 90402\n");
    publish(&workspace, manager, "2", &["kept.db", "second.db"]);
    assert_scripts_ran(client.upgrade());
    assert_files(&client, &["kept.db=gfx942", "second.db=gfx942"]);

    client.write(GPU, "gfx_target_version 0\n");
    assert_scripts_ran(client.reinstall(&[PACKAGES[1]]));
    assert_files(&client, &["kept.db=gfx90a", "second.db=gfx90a"]);
}

fn a_manual_choice_outlasts_renamed_added_and_dropped_files(manager: Manager) {
    require!(&manager.alternatives());
    let workspace = Workspace::new();
    publish(&workspace, manager, "1", &["kept.db", "old/dropped.db"]);
    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.write(GPU, "gfx_target_version 90010\n");
    assert_scripts_ran(client.install(&PACKAGES));
    assert_files(&client, &["kept.db=gfx90a", "old/dropped.db=gfx90a"]);

    choose(&client, "kept.db", "gfx942");
    publish(&workspace, manager, "2", &["kept.db", "added.db"]);
    assert_scripts_ran(client.upgrade());
    assert_files(&client, &["added.db=gfx942", "kept.db=gfx942"]);

    publish(&workspace, manager, "3", &["new/renamed.db"]);
    assert_scripts_ran(client.upgrade());
    assert_files(&client, &["new/renamed.db=gfx942"]);

    // Each target is chosen once, since one of them is upgraded before the other.
    client.write(GPU, "gfx_target_version 90402\n");
    choose(&client, "new/renamed.db", "gfx90a");
    publish(&workspace, manager, "4", &["last.db"]);
    assert_scripts_ran(client.upgrade());
    assert_scripts_ran(client.reinstall(&PACKAGES));
    assert_files(&client, &["last.db=gfx90a"]);

    assert_scripts_ran(client.remove(&[PACKAGES[0]]));
    assert_files(&client, &["last.db=gfx942"]);
    assert_removal_leaves_nothing(&client, &[PACKAGES[1]]);
}

/// As when `libk.so.1` becomes a link to `libk.so.1.0`.
fn a_link_of_the_host_package_may_take_the_place_of_a_renamed_file(manager: Manager) {
    require!(&manager.alternatives());
    let workspace = Workspace::new();
    publish(&workspace, manager, "1", &["one.db", "two.db"]);
    let client = installed_in_order(&workspace, manager);

    publish_with(&workspace, manager, "2", &["renamed.db"], "ln -s renamed.db one.db; ln -s host.txt two.db");
    assert_scripts_ran(client.upgrade());
    assert_files(&client, &["one.db=gfx90a", "renamed.db=gfx90a", "two.db=host"]);

    assert_scripts_ran(client.remove(&[PACKAGES[0]]));
    assert_files(&client, &["one.db=gfx942", "renamed.db=gfx942", "two.db=host"]);
    client.run(&["readlink", &format!("{PREFIX}/share/one.db")]).prints("renamed.db");
    assert_removal_leaves_nothing(&client, &[PACKAGES[1]]);
}

fn packages_with_the_scripts_of_an_earlier_release_upgrade(manager: Manager) {
    require!("zstd", &manager.alternatives());
    let workspace = Workspace::new();
    publish(&workspace, manager, "2", &["kept.db", "second.db"]);
    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.share(EARLIER.as_ref());
    let install = if manager == Manager::Apt { "dpkg --install *.deb" } else { "rpm --install --nosignature *.rpm" };
    client.write(GPU, "gfx_target_version 90010\n");
    assert_scripts_ran(client.sh(&format!("cd $(mktemp -d); tar -xf {EARLIER}/packages.tar.zst; {install}")));
    assert_files(&client, &["kept.db=gfx90a", "old/first.db=gfx90a"]);

    choose(&client, "old/first.db", "gfx942");
    assert_scripts_ran(client.upgrade());
    assert_files(&client, &["kept.db=gfx90a", "second.db=gfx942"]);
    assert_removal_leaves_nothing(&client, &[PACKAGES[0], PACKAGES[1], "amdrocm-k-host7.14"]);
}

#[test]
fn an_upgrade_under_another_prefix_renames_a_file_there() {
    require!("root", "rpm", "rpmbuild", &Manager::Dnf.alternatives());
    let (workspace, client) = (Workspace::new(), Client::new(Manager::Dnf));
    client.write(GPU, "gfx_target_version 90402\n");
    for (release, file) in [("1", "old/first.db"), ("2", "second.db")] {
        publish(&workspace, Manager::Dnf, release, &[file]);
        client.share(&workspace.out());
        client.trust(&workspace.out().join("key.asc"));
        let pattern = format!("amdrocm-k{{-host7.14,7.14-gfx*}}-7.14.0-{release}.*.rpm");
        let files = tree::find(&workspace.out().join("stable"), &pattern);
        let mut upgrade = vec!["rpm", "--upgrade", "--prefix", "/srv/rocm"];
        upgrade.extend(files.iter().map(|path| path.to_str().unwrap()));
        assert_scripts_ran(client.run(&upgrade));
        assert_files_under(&client, "/srv/rocm", &[&format!("{file}=gfx942")]);
    }
    assert_scripts_ran(client.sh("rpm --erase $(rpm -qa 'amdrocm*')"));
    client.assert_clean();
}
