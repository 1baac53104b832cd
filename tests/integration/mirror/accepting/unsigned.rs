//! `--unsigned` and `--allow-expired`.

use super::variants::Variants;
use crate::harness::{Client, Execute, Manager, Serving, other_key, require, tree};
use crate::mirror::support::{Mirror, public, repo_of};

#[test]
fn an_expired_suite_is_taken_only_when_allowed() {
    require!("apt-get", "dpkg-deb", "gpg");
    let variants = Variants::new(Manager::Apt);
    variants.write("a", "release; field Valid-Until 'Wed, 03 Jan 2024 00:00:00 UTC'; inline");
    let part = format!("tool --distro debian12 --key {} --trust key.asc", other_key().display());
    variants.mirror("a", &part).exits(1).says("expired on 2024-01-03").says("--allow-expired");
    variants.mirror("a", "--trust key.asc --allow-expired").ok();
    variants.apt_takes("copy/a", "trusted=yes check-valid-until=no").unwrap();
    variants.verify("a", "--trust key.asc").ok().says("apt refuses").says("expired on 2024-01-03");
    // Having it already does not make it valid.
    variants.mirror("a", "--trust key.asc").exits(1).says("--allow-expired");
}

#[test]
fn a_signature_that_upstream_drops_goes_from_the_copy_only_with_unsigned() {
    require!("apt-get", "dpkg-deb", "rpmbuild", "gpg");
    for (manager, sign) in [(Manager::Apt, "inline; signature >$R.gpg"), (Manager::Dnf, "signature >$R.asc")] {
        let variants = Variants::new(manager);
        let [upstream, copy] = ["up/a", "copy/a"].map(|path| variants.machine().path(path));
        variants.write("a", &format!("release; {sign}"));
        variants.mirror("a", "").exits(2).says("--trust");
        variants.mirror("a", "--trust key.asc").ok();
        variants.mirror("a", "--unsigned").ok().never_says("no longer signed");
        variants.mirror("a", &format!("--unsigned --trust {}", other_key().display())).exits(1).says("not trusted");
        let signed = public(&upstream);

        variants.write("a", "echo >>$P; pack gz gzip");
        variants.mirror("a", "--trust key.asc").exits(1).says("is not signed").says("--unsigned");
        assert_eq!(public(&copy), signed);
        variants.mirror("a", "--unsigned --grace 0s").ok().says("no longer signed");
        assert_eq!(public(&copy), public(&upstream));

        variants.verify("a", "--trust key.asc").exits(1).says("is not signed");
        variants.verify("a", "").exits(2).says("--unsigned");
        variants.verify("a", "--unsigned").ok();
        for pattern in ["tool.*", "*.gz"] {
            tree::damage(&tree::find_one(&copy, pattern));
        }
        variants.verify("a", "--unsigned").exits(1).says("is damaged");
        variants.verify("a", "--unsigned --repair").ok();
        assert_eq!(public(&copy), public(&upstream));
    }
}

#[test]
fn under_an_unsigned_index_a_trusted_key_must_have_signed_each_rpm() {
    require!("root", "dnf", "rpmbuild", "rpmsign", "gpg");
    let variants = Variants::new(Manager::Dnf);
    let sign = "rpmsign --addsign -D '_gpg_name test@example.org' -D \"__gpg $(command -v gpg)\" $F";
    let part = format!("tool --distro rhel9 --key {}", other_key().display());
    for (script, words) in
        [(String::new(), "it is not signed"), (format!("{sign}; echo >>$F; primary >$P"), "own digests")]
    {
        variants.write("a", &script);
        for flags in ["", &part] {
            variants.mirror("a", &format!("--unsigned --trust key.asc {flags}")).fails().says("tool.rpm").says(words);
            fs_err::remove_dir_all(variants.machine().path("copy")).unwrap();
        }
    }
    variants.write("a", &format!("{sign}; primary >$P"));
    variants.mirror("a", &format!("--unsigned --trust {}", other_key().display())).exits(1).says("not trusted");
    variants.mirror("a", "--unsigned --trust key.asc").ok();
    let (serving, client) = (Serving::start(&variants.machine().path("copy/a")), Client::new(Manager::Dnf));
    client.add_file("lab.repo", &format!("[lab]\nname=lab\nbaseurl={}\ngpgcheck=1\n", serving.url));
    client.trust(&variants.machine().path("key.asc"));
    client.install(&["tool"]).ok();
}

#[test]
fn a_part_of_an_unsigned_suite_is_signed_and_fetches_no_index_twice() {
    require!("root", "apt-get", "dpkg-deb", "gpg");
    let variants = Variants::new(Manager::Apt);
    let part = format!("tool --distro debian12 --key {} --unsigned", other_key().display());
    let asks_for_index = || variants.server.take_requests().iter().any(|request| request.path.contains("Packages"));
    let arm = "mkdir ${P%amd64/*}arm64; echo >${P/amd64/arm64}";
    for script in ["gzip -k $P", "echo >>$P"] {
        variants.write("a", &format!("{arm}; {script}"));
        variants.mirror("a", &part).ok();
        assert!(asks_for_index());
        variants.mirror("a", &part).ok();
        assert!(!asks_for_index());
    }
    variants.mirror("a", &format!("{part} --trust key.asc")).exits(2).says("`--trust` checks nothing");
    // An architecture that goes missing is no reason to drop its packages.
    variants.write("a", &format!("{arm}; release; rm $P"));
    variants.mirror("a", &part).exits(1).says("binary-amd64/Packages is missing");
    let copy = variants.machine().path("copy/a");
    assert_eq!(tree::find(&copy.join(".indexes"), "index-*").len(), 2);
    Client::new(Manager::Apt).with(&copy, "stable").install(&["tool"]).ok();
}

#[test]
fn keys_that_were_copied_unchecked_do_not_become_trusted() {
    require!("dpkg-deb");
    let upstream = repo_of(&["tool"]);
    let mirror = Mirror::of(upstream.out().display(), &upstream.out().join("key.asc"));
    upstream.rockpkg(&format!("key rotate {}", other_key().display())).ok();
    mirror.machine.keyless().args(["mirror", &mirror.url, "--unsigned"]).run().ok();
    mirror.verify("").ok();
    let state: serde_json::Value = serde_json::from_str(&mirror.machine.read("repo-out/.mirror.json")).unwrap();
    let blocks = |keys: &str| keys.matches("BEGIN PGP").count();
    assert_eq!(blocks(&mirror.machine.read("repo-out/key.asc")), 2);
    assert_eq!(blocks(state["keys"][&mirror.url].as_str().unwrap()), 1);
}
