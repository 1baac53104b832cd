//! Repositories that other tools make and gpg signs, and real Debian packages to put in them.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::support::Mirror;
use crate::harness::{Execute, Workspace, key, sh, shared};

/// Small ones that every Debian has. `sed` needs `libacl1`.
pub const REAL: [&str; 3] = ["hostname", "libacl1", "sed"];

/// A folder with those packages as this machine has them installed, without their documents.
pub fn repacked() -> PathBuf {
    let script = r#"
        for name; do
            mkdir -p "$name/DEBIAN"
            dpkg-query -s "$name" | grep -v '^Status:' >"$name/DEBIAN/control"
            dpkg-query -L "$name" | grep '^/' | grep -v /share/ | while read -r path; do
                if [ -f "$path" ]; then cp -P --parents "$path" "$name"; fi
            done
            chmod -R a+rX "$name"
            dpkg-deb --root-owner-group -Zxz -z1 --build "$name" .
            rm -r "$name"
        done"#;
    shared("mirror-debs", |folder| drop(sh(script).args(REAL).current_dir(folder).run().ok()))
}

/// A machine whose gpg has the tests' key. The repository is its folder `public`.
pub struct ForeignRepo(pub Workspace);

impl ForeignRepo {
    pub fn new() -> Self {
        let foreign = Self(Workspace::empty());
        foreign.sh(r#"mkdir -m 700 .gnupg; gpg --batch --import "$1"; gpg --armor --export >key.asc"#, &[&key()]);
        foreign
    }

    pub fn public(&self) -> PathBuf {
        self.0.path("public")
    }

    pub fn mirror_at(&self, url: impl ToString) -> Mirror {
        Mirror::of(url, &self.0.path("key.asc"))
    }

    #[track_caller]
    pub fn sh(&self, script: &str, arguments: &[&Path]) {
        let mut command = sh(script);
        command.args(arguments).env("HOME", self.0.root()).env("GNUPGHOME", self.0.path(".gnupg"));
        command.current_dir(self.0.root()).run().ok();
    }

    /// The suite `lab`, with indexes named by their hash.
    pub fn aptly(&self, packages: &[&Path]) {
        let script = r#"
            echo "{\"rootDir\": \"$PWD\", \"architectures\": [\"$(dpkg --print-architecture)\"]}" >.aptly.conf
            [ -d db ] || aptly repo create lab
            aptly repo add lab "$@"
            if [ -d public ]; then aptly publish update -batch lab
            else aptly publish repo -batch -acquire-by-hash -distribution=lab lab; fi"#;
        self.sh(script, packages);
    }

    /// The suite `lab`, with a source package in `extra`. Its indexes keep their names, and it keeps one version of each package.
    pub fn reprepro(&self, packages: &[&Path]) {
        let script = r#"
            if [ ! -d conf ]; then
                mkdir conf
                printf '%s\n' 'Codename: lab' "Architectures: $(dpkg --print-architecture) source" \
                    'Components: main extra' 'Contents: percomponent' 'SignWith: yes' >conf/distributions
                tar czf notes_1.tar.gz conf
                printf '%s\n' 'Format: 3.0 (native)' 'Source: notes' 'Version: 1' 'Maintainer: Test <test@example.org>' Files: \
                    " $(md5sum <notes_1.tar.gz | cut -c-32) $(wc -c <notes_1.tar.gz) notes_1.tar.gz" >notes_1.dsc
                reprepro --outdir "$PWD/public" -C extra -S misc -P optional includedsc lab notes_1.dsc
            fi
            reprepro --outdir "$PWD/public" -C main -S misc -P optional includedeb lab $(find "$@" -name '*.deb')"#;
        self.sh(script, packages);
    }

    /// Signs the packages too.
    pub fn createrepo(&self, packages: &[&Path]) {
        let script = r#"
            rpmsign --addsign -D '_gpg_name test@example.org' -D "__gpg $(command -v gpg)" "$@"
            mkdir -p public/Packages
            cp "$@" public/Packages
            createrepo_c --quiet public"#;
        self.sh(script, packages);
        self.sign_repomd();
    }

    pub fn sign_repomd(&self) {
        self.sh("gpg --batch --yes --armor --detach-sign public/repodata/repomd.xml", &[]);
    }

    /// A flat apt repository with this index.
    pub fn flat(&self, packages: &str, date: &str) {
        self.0.file("public/Packages", packages);
        let checksum = crate::harness::tree::sha256(&self.0.path("public/Packages"));
        self.0.file("public/Release", format!("Date: {date}\nSHA256:\n {checksum} {} Packages\n", packages.len()));
        self.sh("gpg --batch --yes --armor --detach-sign --output public/Release.gpg public/Release", &[]);
    }
}

impl Drop for ForeignRepo {
    fn drop(&mut self) {
        let _ =
            Command::new("gpgconf").arg("--homedir").arg(self.0.path(".gnupg")).args(["--kill", "gpg-agent"]).output();
    }
}
