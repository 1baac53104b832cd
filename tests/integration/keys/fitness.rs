//! A key that clients would refuse is caught before it signs.

use super::gpg::Gpg;
use crate::harness::{Foreign, Manager, Repo, Workspace, require};

#[test]
fn an_expired_weak_or_revoked_key_is_refused() {
    require!("gpg", "dpkg-deb");
    let (gpg, repo) = (Gpg::new(), Repo::new());
    repo.deb(Foreign::new("t-tool", "1.0-1"));
    let refused = |key: &str, why: &str| {
        gpg.export("", &format!("--export-secret-keys {key}"), &repo, "key.gpg");
        repo.rockpkg_keyless("key import key.gpg").exits(2).says(key).says(why);
        repo.rockpkg_keyless("repo add made --distro debian12 --key key.gpg").exits(2).says(why);
    };
    refused(&gpg.generate("", "--faked-system-time 20200101T000000!", "rsa2048 sign 1y"), "expired on 2020-12-31");
    refused(&gpg.generate("", "--cert-digest-algo SHA1", "rsa2048 sign never"), "bound with SHA-1");
    refused(&gpg.generate("", "", "rsa1024 sign never"), "too weak");
    refused(&gpg.generate("", "", "ed25519 cert never"), "no part that may sign");

    let key = gpg.generate("", "", "ed25519 sign never");
    let revocation = fs_err::read_to_string(gpg.home().join(format!("openpgp-revocs.d/{key}.rev"))).unwrap();
    repo.file("revocation.asc", revocation.replace(":-----BEGIN", "-----BEGIN"));
    gpg.run("", &format!("--import {}", repo.path("revocation.asc").display()));
    refused(&key, "is revoked");

    repo.rockpkg_keyless("key import revocation.asc").exits(2).says("no readable OpenPGP key");
    repo.rockpkg_keyless("key list --json").ok().json_is("/keys", serde_json::json!([]));
    assert!(!repo.out().exists());
}

#[test]
fn a_key_near_its_end_signs_with_a_warning_and_can_be_extended() {
    require!("gpg", "dpkg-deb");
    let (gpg, repo) = (Gpg::new(), Repo::new());
    repo.deb(Foreign::new("t-tool", "1.0-1"));
    let hour_ago = jiff::Timestamp::now().as_second() - 3600;
    let key = gpg.generate("", &format!("--faked-system-time {hour_ago}"), "rsa2048 sign 89d");
    let publish = || {
        gpg.export("", "--armor --export-secret-keys", &repo, "key.asc");
        repo.rockpkg_keyless("key import key.asc").ok();
        repo.rockpkg_keyless("repo add made --distro debian12").ok()
    };
    let served_expiry =
        || repo.rockpkg_keyless("key export --json --key repo-out/key.asc").ok().json()["expires"].take();
    publish().stderr_has("expires on").stderr_has("key rotate");
    let first = served_expiry();

    gpg.run("", &format!("--quick-set-expire {key} 92d"));
    publish().never_says("expires on");
    assert!(served_expiry().as_str() > first.as_str());
    repo.rockpkg_keyless("verify").ok();
}

#[test]
fn ed25519_signs_unless_a_distro_has_an_rpm_too_old_for_it() {
    require!("gpg", "root", "apt-get", "dnf", "rpmbuild");
    let (gpg, repo) = (Gpg::new(), Repo::new());
    gpg.generate("", "", "ed25519 sign never");
    gpg.export("", "--export-secret-keys", &repo, "key.gpg");
    let workspace = Workspace::with_matrix(&["gfx942"], &["rhel8", "rhel9"]);
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    let build = format!("build -C {} --distro rhel9 --key key.gpg", workspace.root().display());
    repo.rockpkg_keyless(&build).exits(2).says("is Ed25519, and the rpm of rhel8 can check only RSA");

    repo.deb(Foreign::new("t-tool", "1.0-1"));
    repo.rpm(Foreign::new("t-tool", "1.0-1"));
    repo.rockpkg_keyless("repo add made --distro debian12,rhel8 --key key.gpg").exits(2).says("rhel8");
    repo.rockpkg_keyless("repo add made --distro debian12,rhel9 --key key.gpg").ok();
    for manager in [Manager::Apt, Manager::Dnf] {
        repo.client(manager, "stable").install(&["t-tool"]).ok();
    }
}
