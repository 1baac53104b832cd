//! What is published is all there, and never changes.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::harness::{Execute, Foreign, Manager, Repo, Workspace, require, tree};

#[test]
fn eight_processes_that_each_add_a_package_at_once_lose_none() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let names: Vec<String> = (0..8).map(|number| format!("t-{number}")).collect();
    let files: Vec<_> = names.iter().map(|name| repo.deb(Foreign::new(name, "1.0-1"))).collect();
    std::thread::scope(|scope| {
        for file in &files {
            // There is no repository yet and no key, so they race for those too.
            let mut command = repo.keyless();
            scope.spawn(move || command.args(["repo", "add", "--distro", "debian12"]).arg(file).run().ok());
        }
    });
    assert_eq!(repo.listed(""), names.iter().map(|name| format!("{name} 1.0-1")).collect::<Vec<_>>());
    repo.rockpkg_keyless("verify").ok();
    repo.rockpkg_keyless("repo history --json").ok().json_is("/snapshots/0/id", 8);
}

#[test]
fn the_same_version_is_a_no_op_and_with_one_byte_changed_is_refused() {
    require!("dpkg-deb", "rpmbuild");
    let (repo, package) = (Repo::new(), Foreign::new("t-tool", "1.0-1"));
    for manager in [Manager::Apt, Manager::Dnf] {
        let (flags, original) = (format!("--distro {}", manager.distro()), [repo.package_for(manager, package)]);
        repo.add(&original, &flags).ok();
        repo.untouched_by(|| {
            repo.add(&original, &flags).ok().says("no package changed").never_says("restored");
            let changed = repo.package_for(manager, Foreign { content: Some("1.0-2"), ..package });
            let files = [repo.package_for(manager, Foreign::new("t-new", "1.0-1")), changed];
            repo.add(&files, &flags).exits(1).says("t-tool").says("a version never changes");
            repo.add(&files, &format!("{flags} --channel staging")).exits(1).says("already published to stable");
        });
    }
}

#[test]
fn two_distros_each_keep_their_own_bytes_under_one_file_name() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let digests = ["debian12", "ubuntu2404"].map(|distro| {
        let file = repo.deb(Foreign { content: Some(distro), ..Foreign::new("t-tool", "1.0-1") });
        repo.add(&[&file], &format!("--distro {distro}")).ok();
        (distro, tree::sha256(&file))
    });
    assert_ne!(digests[0].1, digests[1].1);
    for (distro, digest) in digests {
        assert_eq!(tree::sha256(&repo.published(&format!("stable/{distro}"), "t-tool_1.0-1_amd64.deb")), digest);
    }
    repo.rockpkg("verify").ok();
}

#[test]
fn a_package_that_another_channel_or_distro_has_is_stored_once() {
    let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &["rhel8", "rhel9"]));
    repo.prebuilt("tool", &[("share/word", "1")]).matrix("[output]\nformats = [\"rpm\"]");
    let files = [("staging", "rhel8"), ("staging", "rhel9"), ("stable", "rhel9")].map(|(channel, distro)| {
        repo.rockpkg(&format!("build --channel {channel} --distro {distro}")).ok();
        repo.published(&format!("{channel}/{distro}"), "amdrocm-tool7.14-*.rpm")
    });
    let inodes = files.map(|file| file.metadata().unwrap().ino());
    assert_eq!(inodes, [inodes[0]; 3]);
}

#[test]
fn two_series_share_a_prefix_only_if_no_recipe_with_files_is_in_both() {
    let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &["debian12"]));
    repo.replace("arch-matrix.toml", "/core-{{ series }}", "").matrix("[output]\nformats = [\"deb\"]");
    repo.prebuilt("old", &[("share/old", "")]).recipe("all", "summary = \"All\"\n[package]\ndepends = [\"old\"]");
    repo.rockpkg("build").ok();
    let refusal = repo.untouched_by(|| repo.rockpkg("build --version 7.15.0").exits(2));
    refusal.says("series 7.14 is published with the same prefix, /opt/rocm, so 7.15 could not be installed beside it");

    fs_err::remove_file(repo.path("recipes/old.toml")).unwrap();
    repo.prebuilt("new", &[("share/new", "")]).replace("recipes/all.toml", "old", "new");
    repo.rockpkg("build --version 7.15.0").ok();
}

#[test]
fn a_publish_after_one_with_a_fast_clock_warns_and_has_a_date_that_apt_takes() {
    require!("root", "apt-get", "faketime");
    let repo = Repo::new();
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "1-1")]);
    let (plain, mut fast) = (repo.command(), Command::new("faketime"));
    fast.args(["-f", "+1h"]).arg(plain.get_program()).args(plain.get_args()).current_dir(repo.root());
    fast.args(["repo", "add", "--distro", "debian12"]).arg(repo.deb(Foreign::new("t-tool", "2-1")));
    fast.run().ok().never_says("clock");

    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "3-1")]).says("clock is behind the last publish");
    repo.client(Manager::Apt, "stable").run(&["apt-cache", "policy", "t-tool"]).ok().says("Candidate: 3-1");
}
