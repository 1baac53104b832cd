//! `repo add` takes the debs that apt and dpkg take, and no others.

use std::path::PathBuf;

use crate::harness::{Client, Execute, Foreign, Manager, Repo, require, scratch, sh};

const HEAD: &str = "Package: t-odd\nVersion: 1.0-1\nArchitecture: all\n";
const TAIL: &str = "Maintainer: Test <test@example.org>\nDescription: Odd\n";
const PACK: &str = "ar rc odd.deb debian-binary control.tar.gz data.tar.gz";

fn control(fields: &str) -> String {
    format!("{HEAD}{fields}\n{TAIL}")
}

/// dpkg-deb would refuse to make most of these. `pack` gets the three usual members, and writes `odd.deb`.
fn deb(repo: &Repo, control: impl AsRef<[u8]>, pack: &str) -> PathBuf {
    repo.file("odd/control", control);
    let members = "rm -f *.tar* odd.deb; echo 2.0 >debian-binary; tar czf control.tar.gz ./control; tar czf data.tar.gz -T /dev/null";
    sh(&format!("{members}; {pack}")).current_dir(repo.path("odd")).run().ok();
    repo.path("odd/odd.deb")
}

fn repo() -> Repo {
    let repo = Repo::new();
    repo.publish(Manager::Apt, &[Foreign::new("t-good", "1.0-1")]);
    repo
}

#[track_caller]
fn refused(repo: &Repo, file: &PathBuf, reason: &str) {
    repo.untouched_by(|| repo.add(&[file], "--distro debian12").exits(2).says("odd.deb").says(reason));
}

#[test]
fn a_control_file_for_which_apt_would_refuse_the_index_is_refused() {
    require!("apt-cache", "dpkg-deb", "ar");
    let repo = repo();
    let apt_reads = |control: &str| {
        repo.file("Packages", format!("{control}\nPackage: t-good\nVersion: 1\nArchitecture: all\n"));
        let alone = "apt-cache -o Dir=\"$PWD/none\" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
            -o Dir::State::status=/dev/null --with-source ./Packages show t-good";
        sh(alone).current_dir(repo.root()).run().code == Some(0)
    };
    assert!(apt_reads(&control("Depends: a (>= 1)")));
    for (fields, reason) in [
        ("Depends: a (>= 1", "its `Depends` has `a (>= 1`"),
        ("Pre-Depends : a b", "its `Pre-Depends` has `a b`"),
        ("Depends: a,, b", "a comma too many"),
        ("Recommends: a || b", "its `Recommends` has"),
        ("Suggests: a [amd64]", "its `Suggests` has"),
        ("Enhances: a <!nocheck>", "its `Enhances` has"),
        ("Conflicts: a (<< 1) b", "its `Conflicts` has"),
        ("Replaces: a :any", "its `Replaces` has"),
        ("Breaks: a (<< )", "its `Breaks` has"),
        ("Provides: a b", "its `Provides` has"),
        (&format!("X-Note: {}", "a".repeat(1_100_000)), "for a deb's entry in apt's index"),
        (&format!("Section: {}", "a".repeat(1 << 16)), "its `Section`: over the limit"),
        (&format!("Depends: {}", "a".repeat(1 << 16)), "its `Depends`: over the limit"),
    ] {
        assert!(!apt_reads(&control(fields)), "apt reads {fields:.40}");
        refused(&repo, &deb(&repo, control(fields), PACK), reason);
    }
}

#[test]
fn a_deb_that_dpkg_would_not_unpack_is_refused() {
    require!("root", "dpkg", "ar");
    let repo = repo();
    let dpkg_unpacks = |file: &PathBuf| {
        let script = "mkdir -p \"$1/var/lib/dpkg\"; dpkg --root=\"$1\" --log=/dev/null --unpack \"$2\"";
        sh(script).arg(scratch().path()).arg(file).run().code == Some(0)
    };
    let plain = control("X-Note: plain");
    assert!(dpkg_unpacks(&deb(&repo, &plain, PACK)));
    for (control, reason) in [
        (control("version: 2.0-1"), "has `version` twice"),
        (control("# note: a comment"), "is no field"),
        (control("X-Note: a\x1ab"), "Ctrl-Z"),
        (control("Depends: ${misc:Depends}"), "its `Depends` has"),
        (control("Depends: a (== 1)"), "its `Depends` has"),
        (control("Depends: a,"), "a comma too many"),
        (control("Breaks: a | b"), "its `Breaks` has"),
        (control("Multi-Arch: same"), "its `Multi-Arch`"),
        (control("Status: install ok installed"), "has `Status`"),
        (plain.replace("1.0-1", "v1"), "its `Version`"),
        (plain.replace("1.0-1", "a:1"), "its `Version`"),
        (plain.replace("1.0-1", "1_0"), "its `Version`"),
        (plain.replace(": all", ": x86_64"), "its `Architecture`"),
    ] {
        let file = deb(&repo, &control, PACK);
        assert!(!dpkg_unpacks(&file), "dpkg unpacks {control}");
        refused(&repo, &file, reason);
    }
    for (pack, reason) in [
        ("ar rc odd.deb control.tar.gz data.tar.gz", "dpkg expects debian-binary"),
        ("ar rc odd.deb debian-binary data.tar.gz control.tar.gz", "dpkg expects control.tar"),
        ("mv data.tar.gz data.tar.xz; ar rc odd.deb debian-binary *.tar.*", "not compressed as its name says"),
        (&format!("echo 3.0 >debian-binary; {PACK}"), "not of the deb format 2"),
    ] {
        let file = deb(&repo, &plain, pack);
        assert!(!dpkg_unpacks(&file), "dpkg unpacks the deb of {pack}");
        refused(&repo, &file, reason);
    }
}

#[test]
fn a_deb_whose_data_is_no_tar_is_refused() {
    require!("dpkg-deb", "ar");
    let repo = repo();
    for data in ["seq 1000", "echo short", "cat control.tar.gz", "seq 9000 >file; tar c file | head -c 2000"] {
        let file = deb(&repo, control("X-Note: plain"), &format!("{data} | gzip >data.tar.gz; {PACK}"));
        refused(&repo, &file, "its data.tar.gz cannot be read");
    }
}

#[test]
fn odd_fields_that_dpkg_takes_leave_an_index_that_apt_reads() {
    require!("root", "apt-get", "ar");
    let repo = repo();
    let odd: [&[u8]; 6] = [
        b"Provides:\nDepends: ",
        b"Description-md5: short",
        b"Depends: t-good (1.0-1)",
        b"Depends : t-good:amd64( > 1.0-1 ),\n t-good (< 1.0-1) | Ab_sent",
        b"X-Note: caf\xe9 \x1b \0\r\n \xc2\xa0\n .",
        b"Priority: odd\nInstalled-Size: 1.5\nSize: 1\n 2",
    ];
    let names: Vec<String> = (0..odd.len()).map(|number| format!("t-odd{number}")).collect();
    for (name, fields) in names.iter().zip(odd) {
        let control = [HEAD.replace("t-odd", name).as_bytes(), fields, b"\n", TAIL.as_bytes()].concat();
        repo.add(&[deb(&repo, control, PACK)], "--distro debian12").ok();
    }
    repo.rockpkg("verify").ok();
    let client = Client::new(Manager::Apt).with(&repo.out(), "stable");
    client.install(&names.iter().map(String::as_str).collect::<Vec<_>>()).ok();
    assert_eq!(client.installed("t-odd").len(), odd.len());
}

#[test]
fn a_dependency_that_verify_will_miss_is_named() {
    require!("dpkg-deb");
    let repo = repo();
    let user = Foreign::new("t-user", "1.0-1").with("Depends: t-good (>= 2), libc6");
    repo.publish(Manager::Apt, &[user]).stderr_has("t-user 1.0-1 needs t-good (>= 2)").never_says("libc6");
    repo.publish(Manager::Apt, &[Foreign::new("t-good", "2.0-1")]).never_says("warning");
}
