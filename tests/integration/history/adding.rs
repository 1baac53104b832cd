//! `repo add` takes what dpkg-deb and rpmbuild make.

use std::path::Path;

use crate::harness::{Execute, Foreign, Manager, Repo, other_key, require, sh, tree, with_each_manager};

with_each_manager!(a_folder_of_packages_of_every_compression_installs);

fn a_folder_of_packages_of_every_compression_installs(manager: Manager) {
    let repo = Repo::new();
    // zypper reads no file lists, and so finds a required path only if it is of a kind that the main index has.
    let path = if manager == Manager::Zypper { "/usr/bin/t-zstd" } else { "/usr/share/t-zstd.txt" };
    let (any_cpu, needs) = match manager {
        Manager::Apt => ("all", "Depends: t-xz (= 2:1.0-1), t-data, t-zstd".into()),
        _ => ("noarch", format!("Requires: t-xz = 2:1.0-1, (t-data or t-absent), {path}")),
    };
    repo.package_for(manager, Foreign::new("t-gzip", "1.0+g1~rc1-1").with(&needs));
    repo.package_for(manager, Foreign { compression: "xz", ..Foreign::new("t-xz", "2:1.0-1") });
    repo.package_for(manager, Foreign::new("t-xz", "9.0-1"));
    repo.package_for(manager, Foreign { compression: "zstd", path: Some(path), ..Foreign::new("t-zstd", "1.0-1") });
    let data = repo.package_for(manager, Foreign { arch: Some(any_cpu), ..Foreign::new("t-data", "1.0-1") });
    repo.file("made/notes.txt", "no package").file("made/deeper/README", "nor this");
    fs_err::rename(&data, repo.path("made/deeper").join(data.file_name().unwrap())).unwrap();

    repo.add(&["made"], &format!("--distro {}", manager.distro())).ok().says("5 added");
    assert_eq!(repo.listed("t-xz"), ["t-xz 9.0-1", "t-xz 2:1.0-1"]);
    repo.rockpkg("verify").ok();
    let client = repo.client(manager, "stable");
    client.install(&["t-gzip"]).ok();
    client.sh(&format!("cat /usr/share/t-*/version {path}")).ok().prints("1.0-11.0+g1~rc1-12:1.0-11.0-1");
}

#[test]
fn clients_of_another_cpu_get_its_packages_and_those_for_every_cpu() {
    require!("root", "apt-get", "dnf", "rpmbuild");
    let repo = Repo::new();
    for (manager, own, any_cpu) in [(Manager::Apt, "arm64", "all"), (Manager::Dnf, "aarch64", "noarch")] {
        let tool = Foreign::new("t-tool", "1.0-1");
        repo.publish(manager, &[tool, Foreign { arch: Some(any_cpu), ..Foreign::new("t-data", "1.0-1") }]);
        repo.publish(manager, &[Foreign { arch: Some(own), content: Some("for arm"), ..tool }]);
    }
    repo.rockpkg("verify").ok();

    let apt = repo.client(Manager::Apt, "stable");
    apt.sh("cd /root; apt-get -o APT::Architecture=arm64 download t-tool t-data").ok();
    apt.sh("cd /root; ls *.deb").ok().prints("t-data_1.0-1_all.deb\nt-tool_1.0-1_arm64.deb");
    let dnf = repo.client(Manager::Dnf, "stable");
    dnf.manage(&["--forcearch=aarch64", "install", "t-tool", "t-data"]).ok();
    dnf.run(&["cat", "/usr/share/t-tool/version"]).ok().prints("for arm");
}

#[test]
fn an_rpm_that_another_key_signed_gets_our_signature_and_counts_as_the_same() {
    require!("root", "dnf", "rpmbuild", "rpmsign", "gpg");
    let repo = Repo::new();
    let unsigned = repo.rpm(Foreign::new("t-tool", "1.0-1"));
    let script = r#"cd "$1"; cp "$2" signed.rpm; mkdir -m 700 gnupg; export GNUPGHOME="$PWD/gnupg"
        trap 'gpgconf --kill gpg-agent' EXIT
        gpg --batch --import "$3"
        rpmsign -D "__gpg $(command -v gpg)" -D '_gpg_name other@example.org' --addsign --rpmv3 signed.rpm"#;
    sh(script).arg(repo.root()).arg(&unsigned).arg(other_key()).run().ok();
    assert_ne!(tree::sha256(&repo.path("signed.rpm")), tree::sha256(&unsigned));

    repo.add(&["signed.rpm"], "--distro rhel9").ok();
    repo.untouched_by(|| repo.add(&[unsigned], "--distro rhel9").ok().says("no package changed"));
    let client = repo.client(Manager::Dnf, "stable");
    let published = repo.published("stable", "*.rpm");
    client.run(&["rpm", "--checksig", published.to_str().unwrap()]).ok().says("digests signatures OK");
    client.install(&["t-tool"]).ok();
}

#[test]
fn a_cut_or_damaged_file_is_named_and_nothing_is_added() {
    require!("dpkg-deb", "rpmbuild");
    let repo = Repo::new();
    repo.publish(Manager::Apt, &[Foreign::new("t-first", "1.0-1")]);
    let good = repo.deb(Foreign::new("t-good", "1.0-1"));
    let refuse = |name: &str, bytes: &[u8]| {
        repo.file(name, bytes);
        let files = [good.as_path(), Path::new(name)];
        repo.untouched_by(|| repo.add(&files, "--distro debian12,rhel9").exits(2).says(name));
    };
    let noise: String = (0..8000u32).map(|number| format!("{:x}", number.wrapping_mul(2_654_435_761))).collect();
    let package = |compression| Foreign { compression, content: Some(&noise), ..Foreign::new("t-bad", "1.0-1") };
    for (kind, compression) in [("deb", "gzip"), ("deb", "xz"), ("deb", "zstd"), ("rpm", "gzip")] {
        let file = if kind == "deb" { repo.deb(package(compression)) } else { repo.rpm(package(compression)) };
        let mut bytes = fs_err::read(file).unwrap();
        for length in [200, bytes.len() - 10] {
            refuse(&format!("cut-{compression}-{length}.{kind}"), &bytes[..length]);
        }
        for place in [bytes.len() / 2, if kind == "deb" { 200 } else { 5000 }] {
            bytes[place] ^= 4;
            refuse(&format!("flipped-{compression}-{place}.{kind}"), &bytes);
            bytes[place] ^= 4;
        }
    }
    refuse("empty.deb", b"");
    refuse("page.rpm", b"<html>Not found</html>");
}

#[test]
fn a_wrong_distro_or_path_is_explained() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let file = [repo.deb(Foreign::new("t-tool", "1.0-1"))];
    repo.rockpkg("repo list").exits(2).says("there is no rockpkg repository");
    repo.add(&file, "--distro Debian12,debian13").ok();
    repo.file("empty/notes.txt", "");
    repo.untouched_by(|| {
        repo.add(&file, "--distro rhel9").exits(2).says("rhel9 cannot take");
        repo.add(&file, "--distro ubuntu").exits(2).says("no release of `ubuntu`");
        repo.add(&file, "--distro ../debian12").exits(2);
        repo.add(&["absent.deb"], "--distro debian12").exits(2).says("absent.deb");
        repo.add(&["empty"], "--distro debian12").exits(2).says("no deb or rpm in empty");
    });
    repo.add(&file, "--distro debian --channel staging").ok();
    assert_eq!(repo.listed("--channel staging").len(), 2, "a family stands for its known distros");
}
