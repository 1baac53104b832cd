//! `repo promote`

use super::with_recipe;
use crate::harness::{Foreign, Manager, Repo, require, tree, with_each_manager};

with_each_manager!(the_added_packages_that_a_version_needs_come_along);

fn stage(repo: &Repo, manager: Manager, packages: &[Foreign<'_>]) {
    let files: Vec<_> = packages.iter().map(|package| repo.package_for(manager, *package)).collect();
    repo.add(&files, &format!("--distro {} --channel staging", manager.distro())).ok();
}

fn the_added_packages_that_a_version_needs_come_along(manager: Manager) {
    let is_apt = manager == Manager::Apt;
    let repo = with_recipe(&[if is_apt { "deb" } else { "rpm" }], &[manager.distro()]);
    repo.append("recipes/blas.toml", "[package]\nexternal = [\"t-lib\", \"t-there\"]");
    let needs = match is_apt {
        true => "Depends: t-shell, t-old (>= 2), t-spare | t-there",
        false => "Requires: /usr/bin/t-shell, (t-old >= 2 or t-absent), (t-spare or t-there)",
    };
    repo.publish(manager, &[Foreign::new("t-there", "1.0-1"), Foreign::new("t-old", "1.0-1")]);
    let shell = Foreign { path: Some("/usr/bin/t-shell"), ..Foreign::new("t-shell", "1.0-1") };
    let newer = ["t-there", "t-old", "t-spare"].map(|name| Foreign::new(name, "2.0-1"));
    stage(&repo, manager, &[&newer[..], &[shell, Foreign::new("t-lib", "1.0-1").with(needs)]].concat());
    repo.rockpkg("build --channel staging").ok();

    let promoted = repo.rockpkg("repo promote staging stable --version 7.14.0").ok();
    repo.client(manager, "stable").install(&["amdrocm-blas7.14-gfx942"]).ok();
    promoted.stderr_has("takes along what it needs: t-lib 1.0-1, t-old 2.0-1, t-shell 1.0-1");
    let expected = ["t-lib 1.0-1", "t-old 1.0-1", "t-old 2.0-1", "t-shell 1.0-1", "t-there 1.0-1"];
    assert_eq!(repo.listed("t-* --channel stable"), expected);
    repo.rockpkg("verify").ok();
}

#[test]
fn a_needed_package_that_cannot_be_indexed_is_named() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let pinning = [Foreign::new("t-lib", "1.0-1"), Foreign::new("t-pin", "1.0-1").with("Depends: t-lib (= 1.0-1)")];
    let newer = [Foreign::new("t-lib", "2.0-1"), Foreign::new("t-app", "5.0-1").with("Depends: t-lib (>= 2)")];
    repo.publish(Manager::Apt, &pinning);
    stage(&repo, Manager::Apt, &newer);
    repo.untouched_by(|| {
        let promoted = repo.rockpkg("repo promote staging stable --version 5.0");
        promoted.exits(2).says("needs t-lib 2.0-1, which `stable` could not index").says("t-pin 1.0-1 needs");
    });

    repo.add(&[repo.deb(newer[0]), repo.deb(newer[1])], "--distro debian12").ok();
    repo.rockpkg("repo promote stable rc --version 5.0")
        .ok()
        .says("needs t-lib 2.0-1 for debian12, which `stable` has not");
}

#[test]
fn needs_that_a_promotion_leaves_unmet_are_named() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let served = [Foreign::new("t-lib", "1.0-1"), Foreign::new("t-old", "1.0-1").with("Depends: t-lib (<< 2), libc6")];
    let app = Foreign::new("t-app", "5.0-1").with("Depends: t-lib (>= 2), t-data (>= 2), libc6");
    repo.publish(Manager::Apt, &served);
    stage(&repo, Manager::Apt, &[Foreign::new("t-lib", "2.0-1"), Foreign::new("t-data", "1.0-1"), app]);
    let promoted = repo.rockpkg("repo promote staging stable --version 5.0 --dry-run").ok().never_says("libc6");
    promoted.stderr_has("t-old 1.0-1 needs t-lib").stderr_has("t-app 5.0-1 needs t-data");
    repo.rockpkg("repo promote staging rc --version 2.0").ok().never_says("needs");
}

#[test]
fn stable_gets_the_very_bytes_of_the_highest_release_that_staging_has() {
    let repo = with_recipe(&["deb", "rpm", "tarball"], &["debian12", "rhel9"]);
    for flags in ["", "--release 2", "--version 7.14.1"] {
        repo.rockpkg(&format!("build --channel staging {flags}")).ok();
    }
    repo.untouched_by(|| repo.rockpkg("repo promote staging stable --version 7.14.0 --dry-run").ok().says("7.14.0-2"));
    repo.rockpkg("repo promote staging stable --version 7.14.0").ok();
    assert_eq!(repo.listed("--channel stable"), repo.listed("--channel staging --version 7.14.0-2"));
    let (stable, staging) = (repo.out().join("stable"), repo.out().join("staging"));
    for pattern in ["*.deb", "*.rpm", "*.tar.gz"] {
        let files = tree::find(&stable, pattern);
        assert!(!files.is_empty(), "no {pattern}");
        for file in files {
            assert_eq!(tree::sha256(&file), tree::sha256(&staging.join(file.strip_prefix(&stable).unwrap())));
        }
    }
    repo.untouched_by(|| repo.rockpkg("repo promote staging stable --version 7.14.0").ok().says("no package changed"));
    repo.rockpkg("verify").ok();

    require!("root", "dnf", "rpmbuild");
    let client = repo.client(Manager::Dnf, "stable");
    client.install(&["amdrocm-blas"]).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-blas7.14-gfx942"], "7.14.0-2");
}

#[test]
fn a_pre_release_or_an_incomplete_or_damaged_version_is_not_promoted() {
    let repo = with_recipe(&["deb"], &["debian12"]);
    for flags in ["--channel rc --rc 1", "--channel staging", "--channel staging --release 2 --gfx gfx942"] {
        repo.rockpkg(&format!("build {flags}")).ok();
    }
    tree::damage(&repo.published("staging", "*gfx90a*.deb"));
    repo.untouched_by(|| {
        let promote = |words: &str| repo.rockpkg(&format!("repo promote {words}"));
        promote("rc stable --version 7.14.0~rc1").exits(2).says("takes no pre-release");
        promote("rc stable --version 7.14.0rc1").exits(2).says("takes no pre-release");
        promote("staging stable --version 7.14.0").exits(2).says("not complete").says("--gfx gfx90a");
        promote("staging stable --version 7.14.0-1").exits(1).says("amdrocm-blas7.14-gfx90a_7.14.0-1_amd64.deb");
        promote("staging stable --version 7.15.0").exits(2).says("has no version 7.15.0").says("7.14.0-1");
        promote("staging staging --version 7.14.0").exits(2).says("itself");
        promote("nightly stable --version 7.14.0").exits(2).says("nothing was published to `nightly`");
        let candidate = repo.published("rc", "*gfx90a*.deb");
        repo.add(&[candidate], "--distro debian12").exits(2).says("takes no pre-release");
    });
}
