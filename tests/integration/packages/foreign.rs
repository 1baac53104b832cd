//! Less usual debs and rpms that other tools make.

use crate::harness::{Execute, Foreign, Manager, Repo, require, sh, tree};

#[test]
fn debs_of_bzip2_lzma_and_no_compression_and_with_extra_members_install() {
    require!("root", "apt-get", "bzip2", "xz", "ar");
    let repo = Repo::new();
    let repack = r#"mkdir "$2"; cd "$2"; ar x "$1"; rm "$1"; gunzip *.gz; $3 data.tar; echo signature >_gpgorigin
        ar rc "$1" debian-binary control.tar data.tar* _gpgorigin"#;
    let fields =
        "Depends: absent:any (<< 1:2~) | t-plain\nX-Note:\n folded\n .\n\twith a tab\nprovides: t-virtual (= 2)";
    for (name, compress) in [("t-bzip2", "bzip2"), ("t-lzma", "xz -0 --format=lzma"), ("t-plain", "true")] {
        let deb = repo.deb(Foreign::new(name, "1:1.0-1").with(fields));
        sh(repack).arg(deb).args([name, compress]).current_dir(repo.root()).run().ok();
    }
    repo.add(&["made"], "--distro debian12").ok();
    repo.rockpkg("verify").ok();
    let client = repo.client(Manager::Apt, "stable");
    client.install(&["t-bzip2", "t-lzma"]).ok();
    client.sh("cat /usr/share/t-*/version").prints(&"1:1.0-1".repeat(3));
}

const SPEC: &[u8] =
    b"Name: t-Old_c++\nEpoch: 3\nVersion: 1.0^git1\nRelease: 0.1.el9_2\nSummary: Gr\xf6\xdfe\nLicense: MIT
Requires: (t-absent or (t-other >= 1:2 with t-other < 1:3))\nRecommends: (t-absent if t-other)\nObsoletes: t-older < 2:1
%description\nIn Latin-1: \xe9, and \x1b.
%install\nmkdir -p %{buildroot}/opt/old; cd %{buildroot}/opt/old; echo old >one; ln one two; touch 'caf\xe9'
%files\n/opt/old\n%ghost /opt/old.log
%changelog\n* Mon Jan 01 2024 Ren\xe9 <a@example.org> - 1\n- Caf\xe9\n";

#[test]
fn an_rpm_in_latin_1_with_hard_links_an_epoch_and_rich_dependencies_installs() {
    require!("root", "dnf", "zypper", "rpmbuild");
    let repo = Repo::new();
    let script = r#"rpmbuild --quiet -ba -D "_topdir $PWD/made" -D '_invalid_encoding_terminates_build 0' \
        -D '_binary_payload w1.bzdio' -D '__os_install_post %nil' -D '_dbpath %_topdir/db' old.spec"#;
    sh(script).current_dir(repo.file("old.spec", SPEC).root()).run().ok();
    repo.rpm(Foreign::new("t-other", "1:2.5-1"));
    repo.add(&tree::find(&repo.path("made"), "*.rpm"), "--distro rhel9,sles15").ok();
    repo.rockpkg("verify").ok();
    for manager in [Manager::Dnf, Manager::Zypper] {
        let client = repo.client(manager, "stable");
        client.install(&["t-Old_c++"]).ok();
        client.sh("stat -c %h /opt/old/two; cat /usr/share/t-other/version").prints("2\n1:2.5-1");
    }
}
