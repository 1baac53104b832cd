//! The ways to a signature: an imported secret, gpg-agent, and a command.

use super::gpg::Gpg;
use crate::harness::{Execute, Foreign, Manager, Repo, key, other_key, require, tree};

const PASSPHRASE: &str = "correct horse ünd battery";
const ADD: &str = "repo add made --distro debian12,rhel9";

/// With a deb and an rpm in `made`, and the passphrase files `right` and `wrong`.
fn repo() -> Repo {
    let repo = Repo::new();
    repo.deb(Foreign::new("t-tool", "1.0-1"));
    repo.rpm(Foreign::new("t-tool", "1.0-1"));
    repo.file("right", format!("{PASSPHRASE}\n")).file("wrong", "staple\n");
    repo
}

#[track_caller]
fn assert_installs(repo: &Repo, managers: &[Manager]) {
    repo.rockpkg_keyless("verify").ok();
    for &manager in managers {
        repo.client(manager, "stable").install(&["t-tool"]).ok();
    }
}

#[test]
fn a_protected_export_signs_with_no_terminal_and_a_wrong_passphrase_fails_at_once() {
    require!("gpg", "root", "apt-get", "rpmbuild");
    let (gpg, repo) = (Gpg::new(), repo());
    let key = gpg.generate(PASSPHRASE, "", "rsa2048 sign never");
    gpg.run(PASSPHRASE, &format!("--quick-add-key {key} cv25519 encr"));
    gpg.export(PASSPHRASE, "--armor --export-secret-keys", &repo, "key.asc");
    let stranger = Gpg::new();
    let run = |words: &str| stranger.rockpkg(&repo, words).run();

    run("key import key.asc").ok().says(&key);
    run(ADD).exits(2).says("protected by a passphrase").says("--passphrase-file");
    run(&format!("{ADD} --passphrase-file wrong")).exits(2).says("wrong passphrase");
    assert!(!repo.out().exists());
    run(&format!("{ADD} --passphrase-file right")).ok();
    run("key list").ok().says("signs the repository");
    assert_installs(&repo, &[Manager::Apt]);
}

#[test]
fn a_subkey_signs_while_its_primary_key_stays_offline() {
    require!("gpg", "root", "apt-get", "dnf", "rpmbuild");
    let (gpg, repo) = (Gpg::new(), repo());
    let key = gpg.generate(PASSPHRASE, "", "rsa2048 sign never");
    gpg.run(PASSPHRASE, &format!("--quick-add-key {key} rsa2048 sign"));
    gpg.export(PASSPHRASE, "--export-secret-subkeys", &repo, "subkey.gpg");
    repo.rockpkg_keyless("key import subkey.gpg").ok();
    repo.rockpkg_keyless(&format!("{ADD} --passphrase-file right")).ok();
    assert_installs(&repo, &[Manager::Apt, Manager::Dnf]);
}

#[test]
fn gpg_agent_signs_with_a_secret_that_rockpkg_never_sees() {
    require!("gpg", "gpg-agent", "root", "apt-get", "dnf", "rpmbuild");
    let (gpg, repo) = (Gpg::new(), repo());
    let key = gpg.generate(PASSPHRASE, "", "rsa2048 sign never");
    let run = |words: &str| gpg.rockpkg(&repo, words).run();
    run(&format!("{ADD} --key {key}")).exits(1).says("cannot sign with the key").says("--passphrase-file");
    run(&format!("{ADD} --key {key} --passphrase-file wrong")).exits(1).says("passphrase");
    assert!(!repo.out().exists());
    run(&format!("{ADD} --key {key} --passphrase-file right")).ok();
    assert!(!repo.path(".rockpkg/keys").exists());

    // With the public half stored, no `--key` is needed.
    run("key import repo-out/key.asc").ok().says("public half only");
    run("repo snapshot first --passphrase-file right").ok();
    run("key export --secret").exits(2).says("only this key's public half");
    assert_installs(&repo, &[Manager::Apt, Manager::Dnf]);
}

#[test]
fn a_command_signs_and_what_it_prints_is_checked() {
    require!("gpg", "root", "apt-get", "rpmbuild");
    let (gpg, repo) = (Gpg::new(), repo());
    gpg.run("", &format!("--import {} {}", key().display(), other_key().display()));
    repo.rockpkg("key export --output public.asc").ok();
    let add = |line: &str| gpg.rockpkg(&repo, &format!("{ADD} --key public.asc --sign-command")).arg(line).run();
    let manual = include_str!("../../../docs/repository.md");
    let good = manual.split_once("--sign-command '").unwrap().1.split_once('\'').unwrap().0;

    add("echo the token is away >&2; exit 3").exits(1).says("the token is away");
    add("echo nonsense").exits(1).says("must print a detached");
    add(&good.replace("$ROCKPKG_SIGN_KEY", "other@example.org")).exits(1).says("not trusted here");
    add(&good.replace("$ROCKPKG_SIGN_TEXTMODE", "")).exits(1).says("wrong mode");
    add(&good.replace("SHA256", "SHA1")).exits(1).says("SHA-1");
    assert!(!repo.out().exists());
    add(good).ok();
    assert_installs(&repo, &[Manager::Apt]);
}

#[test]
fn sixteen_and_forty_hex_digits_name_the_same_key() {
    require!("gpg", "dpkg-deb");
    let (gpg, repo) = (Gpg::new(), Repo::new());
    let [key, _] = [(); 2].map(|()| gpg.generate("", "", "ed25519 sign never"));
    let spellings = [key.clone(), key[24..].into(), key.to_lowercase(), format!("0x{}", &key[24..])];
    let assert_found_by = |gpg: &Gpg| {
        for id in &spellings {
            gpg.rockpkg(&repo, &format!("key export --json --key {id}")).run().ok().json_is("/fingerprint", &*key);
        }
        gpg.rockpkg(&repo, "key export --key 0123456789ABCDEF").run().exits(2).says("there is no key");
    };
    assert_found_by(&gpg);

    gpg.export("", "--export-secret-keys", &repo, "both.gpg");
    repo.rockpkg_keyless("key import both.gpg").ok();
    assert_eq!(tree::find(&repo.path(".rockpkg/keys"), "*.asc").len(), 2);
    assert_found_by(&Gpg::new());
    repo.deb(Foreign::new("t-tool", "1.0-1"));
    repo.rockpkg_keyless("repo add made --distro debian12").exits(2).says("several keys").says(&key);
    repo.rockpkg_keyless(&format!("repo add made --distro debian12 --key {}", &key[24..])).ok();
    repo.rockpkg_keyless("verify --json").ok().json_is("/signer", &*key);
}
