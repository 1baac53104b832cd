//! What is published is all there, and never changes.

use crate::harness::{Execute, Foreign, Manager, Repo, require, tree};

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
            repo.add(&original, &flags).ok().says("no package changed");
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
