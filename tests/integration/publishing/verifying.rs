//! `verify` finds each kind of fault, and names it.

use std::path::Path;

use crate::harness::{Foreign, Manager, Repo, Run, other_key, require, tree};

#[track_caller]
fn problem(repo: &Repo, kind: &str) -> Run {
    repo.rockpkg_keyless("verify --json").exits(1).json_is("/problems/0/kind", kind)
}

#[test]
fn a_flipped_byte_a_missing_file_and_a_bad_signature_are_named() {
    require!("dpkg-deb", "rpmbuild");
    let sound = Repo::new();
    sound.deb(Foreign::new("t-tool", "1.0-1"));
    sound.rpm(Foreign::new("t-tool", "1.0-1"));
    sound.add(&["made"], "--distro debian12,rhel9").ok();
    sound.rockpkg_keyless("verify").ok().says("no problems");
    sound.rockpkg_keyless(&format!("verify --trust {}", other_key().display())).exits(1).says("not trusted here");
    let spoiled = |file: &Path, spoil: &dyn Fn(&Path)| {
        let repo = Repo::new();
        tree::copy(&sound.out(), &repo.out());
        spoil(&repo.out().join(file.strip_prefix(sound.out()).unwrap()));
        repo
    };
    let remove = |file: &Path| fs_err::remove_file(file).unwrap();

    let mut files = tree::find(&sound.out(), "{*.deb,*.rpm,*.xml.gz,head,key.asc}");
    files.extend(tree::find(&sound.out().join("stable/debian12/dists/stable/main/binary-amd64/by-hash"), "*"));
    files.extend(tree::find(&sound.out().join("stable/state/objects"), "*"));
    assert_eq!(files.len(), 11);
    for file in files {
        let name = file.file_name().unwrap().to_str().unwrap();
        spoiled(&file, &tree::damage).rockpkg_keyless("verify --json").exits(1).stdout_has(name);
        spoiled(&file, &remove).rockpkg_keyless("verify --json").exits(1).stdout_has(name).says("missing");
    }
    for name in ["InRelease", "Release", "repomd.xml"] {
        let reword = |file: &Path| {
            let text = fs_err::read_to_string(file).unwrap();
            fs_err::write(file, text.replace("Label: r", "Label: s").replace("<revision>", "<revision>1")).unwrap();
        };
        problem(&spoiled(&sound.published("", name), &reword), "signature").says(name).says("signature is bad");
    }
    for name in ["InRelease", "Release.gpg", "repomd.xml", "repomd.xml.asc"] {
        let reason = if name == "repomd.xml.asc" { "repomd.xml is not signed" } else { "are missing" };
        spoiled(&sound.published("", name), &remove).rockpkg_keyless("verify").exits(1).says(reason);
    }
}

#[test]
fn a_missing_dependency_and_a_file_conflict_are_named() {
    require!("dpkg-deb", "rpmbuild");
    let fields = [
        (Manager::Apt, "Depends: t-lib (>= 2), bash", "Conflicts: t-one, t-two"),
        (Manager::Dnf, "Requires: t-lib >= 2, bash", "Conflicts: t-one, t-two"),
    ];
    for (manager, needs, conflicts) in fields {
        let repo = Repo::new();
        repo.publish(manager, &[Foreign::new("t-app", "1.0-1").with(needs), Foreign::new("t-lib", "1.0-1")]);
        problem(&repo, "dependency").says("t-app 1.0-1 needs t-lib").json_is("/outside/0", "bash");

        let rival = |name| Foreign { path: Some("/opt/tool"), content: Some(name), ..Foreign::new(name, "1.0-1") };
        repo.publish(manager, &[Foreign::new("t-lib", "2.0-1"), rival("t-one"), rival("t-polite").with(conflicts)]);
        repo.rockpkg_keyless("verify").ok();
        repo.publish(manager, &[rival("t-two")]);
        problem(&repo, "conflict").says("t-one 1.0-1 and t-two 1.0-1 both own /opt/tool").never_says("t-polite");
    }
}
