//! Packages that differ only in their epoch.

use crate::harness::{Client, Execute, Foreign, Manager, Repo, key, require, sh, tree, with_each_manager};

with_each_manager!(packages_that_differ_only_in_epoch_are_both_served);

fn packages_that_differ_only_in_epoch_are_both_served(manager: Manager) {
    let (repo, distro) = (Repo::new(), format!("--distro {}", manager.distro()));
    let [first, second] =
        ["1:1.0-1", "1.0-1"].map(|version| repo.package_for(manager, Foreign::new("t-tool", version)));
    repo.add(&[&first], &distro).ok();
    let usual = repo.published("stable", "t-tool*");
    assert!(usual.ends_with("t-tool/t-tool_1.0-1_amd64.deb") || usual.ends_with("Packages/t-tool-1.0-1.x86_64.rpm"));
    let bytes = tree::sha256(&usual);

    repo.add(&[&second], &format!("{distro} --channel staging")).ok();
    repo.rockpkg("repo promote staging stable --version 1.0-1").ok();
    repo.untouched_by(|| {
        repo.add(&[&second, &first], &distro).ok().says("no package changed");
        let other = Foreign { content: Some("other"), ..Foreign::new("t-tool", "1.0-1") };
        repo.add(&[repo.package_for(manager, other)], &distro).exits(1).says("with other content");
    });
    assert_eq!(tree::sha256(&usual), bytes);
    repo.rockpkg("verify").ok();

    let client = repo.client(manager, "stable");
    client.install(&[["t-tool=1.0-1", "t-tool-0:1.0-1", "t-tool<1:0"][manager as usize]]).ok();
    client.sh("cat /usr/share/t-tool/version").prints("1.0-1");
    client.upgrade().ok();
    client.sh("cat /usr/share/t-tool/version").prints("1:1.0-1");

    repo.rockpkg("repo remove t-tool --version 0:1.0-1").ok();
    assert_eq!(repo.listed("--channel stable"), ["t-tool 1:1.0-1"]);
}

#[test]
fn a_part_of_another_tools_repository_has_both_epochs_for_every_cpu() {
    require!("root", "dnf", "rpmbuild");
    let (upstream, mirror) = (Repo::new(), Repo::new());
    let data = |version| Foreign { arch: Some("noarch"), ..Foreign::new("t-data", version) };
    let arm = Foreign { arch: Some("aarch64"), ..Foreign::new("t-tool", "1.0-1") };
    upstream.publish(Manager::Dnf, &[data("1.0-1"), data("2:1.0-1"), arm]);
    upstream.rockpkg("verify").ok();
    sh("cp -r \"$1\" plain").arg(upstream.out().join("stable/rhel9/aarch64")).current_dir(mirror.root()).run().ok();

    let command = format!("mirror plain --trust {} --distro rhel9", key().display());
    mirror.rockpkg(&command).ok();
    mirror.rockpkg(&command).ok().says("no package changed");
    assert_eq!(mirror.listed("t-data"), ["t-data 1.0-1", "t-data 2:1.0-1"]);
    let client = Client::new(Manager::Dnf).with(&mirror.out(), "stable");
    client.manage(&["--forcearch=aarch64", "install", "t-data"]).ok();
    client.sh("cat /usr/share/t-data/version").prints("2:1.0-1");
}
