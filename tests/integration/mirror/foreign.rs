//! Mirrors of repositories that aptly, reprepro and createrepo_c made.

use std::path::Path;

use super::foreign_repo::{ForeignRepo, REAL, repacked};
use super::support::{fetched_packages, public};
use crate::harness::{Client, Execute, Foreign, Manager, Server, Serving, other_key, require, scratch, sh, tree, web};

fn apt_client(foreign: &ForeignRepo, source: &str) -> Client {
    let client = Client::new(Manager::Apt);
    client.write("/etc/apt/lab.asc", foreign.0.read("key.asc"));
    client.add_file("lab.list", &format!("deb [signed-by=/etc/apt/lab.asc] {source}\n"));
    client.refresh().ok();
    client
}

fn checksums(folder: &Path) -> Vec<String> {
    tree::find(folder, "*.deb").iter().map(|path| tree::sha256(path)).collect()
}

fn apt_follows_the_mirror(publish: fn(&ForeignRepo, &[&Path]), real: &Path) {
    let foreign = ForeignRepo::new();
    // aptly keeps a file's name, and reprepro gives it this one.
    let tool = |version: &str| {
        let file = foreign.0.path(format!("tool_{}_amd64.deb", version.trim_start_matches("1:")));
        fs_err::rename(Foreign::new("tool", version).deb(foreign.0.root()), &file).unwrap();
        file
    };
    publish(&foreign, &[real, &tool("1:1.0+g1~rc1-1")]);
    let server = Server::start(&foreign.public());
    let mirror = foreign.mirror_at(server.url());
    mirror.run("").exits(2).says("--suite");
    mirror.run("--suite lab --component mian").exits(2).says("did you mean `main`");
    mirror.run("--suite lab").ok();
    let (copy, original) = (public(&mirror.out()), public(&foreign.public()));
    for (path, file) in
        original.iter().filter(|(path, _)| path.starts_with("pool/") || path.starts_with("dists/lab/InR"))
    {
        assert_eq!(copy.get(path), Some(file), "{path}");
    }
    mirror.verify("--suite lab --trust trusted.asc").ok();

    let serving = Serving::start(&mirror.out());
    let client = apt_client(&foreign, &format!("{} lab main", serving.url));
    client.install(&["tool"]).ok();
    client
        .sh(&format!(
            "mkdir /root/got; cd /root/got; apt-get download {}",
            REAL.map(|name| format!("{name}/lab")).join(" ")
        ))
        .ok();
    assert_eq!(checksums(&client.changed("/root/got")), checksums(real));

    server.take_requests();
    mirror.run("--suite lab --json").ok().json_is("/copied_files", 0);
    publish(&foreign, &[&tool("1:2-1")]);
    mirror.run("--suite lab").ok();
    assert_eq!(fetched_packages(&server), ["tool_2-1_amd64.deb"]);
    assert_eq!(mirror.files("tool_*").len(), 2);
    client.upgrade().ok();
    assert_eq!(client.installed("tool")["tool"], "1:2-1");
    mirror.run("--suite lab --grace 0s").ok();
    assert_eq!(mirror.files("tool_*").len(), tree::find(&foreign.public(), "tool_*").len());

    let subset = foreign.mirror_at(server.url());
    subset.run("sed --suite lab").exits(2).says("--distro");
    subset.run(&format!("sed --suite lab --distro debian12 --key {}", other_key().display())).ok();
    let names: Vec<String> = subset.packages().iter().map(|line| line.split(' ').nth(1).unwrap().into()).collect();
    assert_eq!(names, ["libacl1", "sed"]);
    let client = Client::new(Manager::Apt).with(&subset.out(), "stable");
    client.sh("mkdir /root/got; cd /root/got; apt-get download libacl1/stable sed/stable").ok();
    assert_eq!(checksums(&client.changed("/root/got")), checksums(real)[1..]);
}

#[test]
fn apt_follows_a_mirror_of_aptly() {
    require!("root", "apt-get", "gpg", "aptly");
    apt_follows_the_mirror(ForeignRepo::aptly, &repacked());
}

#[test]
fn apt_follows_a_mirror_of_reprepro() {
    require!("root", "apt-get", "gpg", "reprepro");
    apt_follows_the_mirror(ForeignRepo::reprepro, &repacked());
}

#[test]
#[ignore = "downloads packages through this machine's apt"]
fn debians_own_files_are_mirrored_byte_for_byte() {
    require!("root", "apt-get", "gpg", "aptly", "reprepro");
    let folder = scratch();
    sh(r#"apt-get download "$@""#).args(REAL).current_dir(folder.path()).run().ok();
    apt_follows_the_mirror(ForeignRepo::aptly, folder.path());
    apt_follows_the_mirror(ForeignRepo::reprepro, folder.path());
}

#[test]
fn components_and_architectures_narrow_an_exact_mirror() {
    require!("root", "apt-get", "gpg", "reprepro");
    let foreign = ForeignRepo::new();
    foreign.reprepro(&[&Foreign::new("tool", "1-1").deb(&foreign.0.path("made"))]);
    let mirror = foreign.mirror_at(foreign.public().display());
    mirror.run("--suite lab --arch source").ok();
    assert_eq!(mirror.files("{tool,notes}_*"), ["notes_1.dsc", "notes_1.tar.gz"]);
    mirror.run("--suite lab --component main --grace 0s").ok();
    assert_eq!(mirror.files("{tool,notes}_*"), ["tool_1-1_amd64.deb"]);
    let serving = Serving::start(&mirror.out());
    apt_client(&foreign, &format!("{} lab main", serving.url)).install(&["tool"]).ok();
}

#[test]
fn dnf_and_zypper_install_from_a_mirror_of_createrepo_and_from_a_part_of_it() {
    require!("root", "dnf", "zypper", "gpg", "curl", "rpmbuild", "rpmsign", "createrepo_c");
    let foreign = ForeignRepo::new();
    let rpm = |name, fields| Foreign::new(name, "1-1").with(fields).rpm(&foreign.0.path("made"));
    foreign.createrepo(&[&rpm("tool", "Requires: libthing >= 1"), &rpm("library", "Provides: libthing = 1")]);
    let server = Server::start(&foreign.public());
    let mirror = foreign.mirror_at(server.url());
    mirror.run("").ok();
    server.take_requests();
    foreign.createrepo(&[&rpm("other", "")]);
    mirror.run("--grace 0s").ok();
    assert_eq!(fetched_packages(&server), ["other-1-1.x86_64.rpm"]);
    assert_eq!(public(&mirror.out()), public(&foreign.public()));

    let subset = foreign.mirror_at(server.url());
    for distro in ["rhel9", "sles15"] {
        subset.run(&format!("tool --distro {distro} --key {}", other_key().display())).ok();
    }
    subset.run(&format!("tool --distro debian12 --key {}", other_key().display())).exits(2).says("does not take rpm");
    assert_eq!(subset.packages(), ["rhel9 library 1-1", "rhel9 tool 1-1", "sles15 library 1-1", "sles15 tool 1-1"]);

    let (whole, part) = (Serving::start(&mirror.out()), Serving::start(&subset.out()));
    for manager in [Manager::Dnf, Manager::Zypper] {
        let client = Client::new(manager);
        let checks = "gpgcheck=1\nrepo_gpgcheck=1\ngpgkey=file:///root/key.asc";
        client.add_file("lab.repo", &format!("[lab]\nname=lab\nbaseurl={}\n{checks}\n", whole.url));
        client.trust(&foreign.0.path("key.asc"));
        for client in [client, web::client(manager, &part.url, "rockpkg")] {
            client.install(&["tool"]).ok();
            assert_eq!(client.installed("library")["library"], "1-1");
        }
    }
}

#[test]
fn a_forged_or_older_rpm_index_changes_nothing() {
    require!("gpg", "rpmbuild", "rpmsign", "createrepo_c");
    let foreign = ForeignRepo::new();
    foreign.createrepo(&[&Foreign::new("tool", "1-1").rpm(&foreign.0.path("made"))]);
    let mirror = foreign.mirror_at(foreign.public().display());
    let primary = tree::find_one(&foreign.public(), "*primary.xml*");
    tree::damage(&primary);
    mirror.run("").exits(1).says("primary.xml").says("is damaged");
    tree::damage(&primary);
    mirror.run("").ok();
    let before = public(&mirror.out());

    foreign.sh("sed -i 's/<timestamp>[0-9]*/<timestamp>1700000000/' public/repodata/repomd.xml", &[]);
    mirror.run("--allow-older").exits(1).says("repomd.xml").says("signature");
    foreign.sh("rm public/repodata/repomd.xml.asc", &[]);
    mirror.run("--allow-older").exits(1).says("is not signed");
    foreign.sign_repomd();
    mirror.run("").exits(1).says("is older");
    assert_eq!(public(&mirror.out()), before);
    mirror.run("--allow-older").ok();
    assert_eq!(public(&mirror.out()), public(&foreign.public()));

    foreign.sh("createrepo_c --quiet --location-prefix ../ public", &[]);
    foreign.sign_repomd();
    mirror.run("").exits(1).says("leaves the repository's folder");
}

#[test]
fn a_flat_apt_repository_is_mirrored_unless_it_is_older_or_a_path_leaves_it() {
    require!("root", "apt-get", "gpg");
    let foreign = ForeignRepo::new();
    let package = Foreign::new("tool", "1-1").deb(&foreign.public());
    let (size, checksum) = (package.metadata().unwrap().len(), tree::sha256(&package));
    let index = |path: &str| {
        format!(
            "Package: tool\nVersion: 1-1\nArchitecture: amd64\nFilename: {path}\nSize: {size}\nSHA256: {checksum}\n"
        )
    };
    let mirror = foreign.mirror_at(foreign.public().display());
    let outside = mirror.machine.path("escaped.deb");
    fs_err::copy(&package, foreign.0.path("escaped.deb")).unwrap();
    for path in ["../escaped.deb", "pool/../../escaped.deb", "/../escaped.deb", ".mirror.json"] {
        foreign.flat(&index(path), "Tue, 02 Jan 2024 00:00:00 UTC");
        mirror.run("").exits(1).says("leaves the repository's folder");
        assert!(!outside.exists() && public(&mirror.out()).is_empty(), "{path}");
    }

    foreign.flat(&index("./tool-1-1.amd64.deb"), "Tue, 02 Jan 2024 00:00:00 UTC");
    mirror.run("").ok();
    foreign.flat("", "Mon, 1 Jan 2024 00:00:00 +0000");
    mirror.run("").exits(1).says("is older").says("2024-01-01").says("--allow-older");
    foreign.0.replace("public/Release", "2024", "2025");
    mirror.run("").exits(1).says("signature");
    let serving = Serving::start(&mirror.out());
    apt_client(&foreign, &format!("{} ./", serving.url)).install(&["tool"]).ok();
}
