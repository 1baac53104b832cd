//! `repo remove`

use super::with_recipe;
use crate::harness::{Foreign, Manager, Repo, require, tree};

#[test]
fn a_removal_never_strands_another_package() {
    require!("dpkg-deb");
    let repo = Repo::new();
    let release = |version, needs| [Foreign::new("t-lib", version), Foreign::new("t-app", version).with(needs)];
    let others = [Foreign::new("t-plugin", "1.0-1").with("Depends: t-app"), Foreign::new("other", "2.0-1")];
    let (first, second) = (release("1.0-1", "Depends: t-lib (= 1.0-1)"), release("2.0-1", "Depends: t-lib (= 2.0-1)"));
    repo.publish(Manager::Apt, &[first, second, others].concat());

    repo.untouched_by(|| {
        repo.rockpkg("repo remove t-lib").exits(2).says("t-app 1.0-1 needs t-lib").says("--with-dependents");
        repo.rockpkg("repo remove t-app --version 2.0").exits(2).says("apt could not install");
        repo.rockpkg("repo remove t-lob").exits(2).says("did you mean `t-lib`");
        repo.rockpkg("repo remove t-lib --version 3.0").exits(2).says("no package of `stable` fits");
        repo.rockpkg("repo remove t-lib --distro rhel9").exits(2).says("nothing for `rhel9`");
        repo.rockpkg("repo remove t-lib --channel rc").exits(2).says("nothing was published to `rc`");
        repo.rockpkg("repo remove --gfx all").exits(2).says("every package");
        repo.rockpkg("repo remove").exits(2);
        repo.rockpkg("repo remove t-lib --with-dependents --dry-run").ok().says("t-plugin").says("5 removed");
    });
    repo.rockpkg("repo remove t-* --version 2.0").ok();
    assert_eq!(repo.listed(""), ["other 2.0-1", "t-app 1.0-1", "t-lib 1.0-1", "t-plugin 1.0-1"]);
    repo.rockpkg("repo remove t-lib --with-dependents").ok();
    assert_eq!(repo.listed(""), ["other 2.0-1"]);
    repo.rockpkg("verify").ok();
}

#[test]
fn a_removal_spares_the_rpm_that_has_a_required_path() {
    require!("rpmbuild");
    let repo = Repo::new();
    let user = Foreign::new("t-app", "1.0-1").with("Requires: /usr/share/t-lib/version");
    repo.publish(Manager::Dnf, &[user, Foreign::new("t-lib", "1.0-1")]);
    repo.untouched_by(|| repo.rockpkg("repo remove t-lib").exits(2).says("t-app 1.0-1 needs /usr/share/t-lib/version"));
}

#[test]
fn retiring_a_target_lets_the_release_that_lacks_it_through() {
    const RETIRE: &str = "repo remove --gfx gfx90a --distro debian12 --channel stable";
    require!("root", "apt-get");
    let repo = with_recipe(&["deb"], &["debian12"]);
    repo.rockpkg("build").ok();
    repo.rockpkg("build --release 2 --gfx gfx942").ok().says(RETIRE);
    assert_eq!(repo.listed("*-host*"), ["amdrocm-blas-host7.14 7.14.0-1", "amdrocm-blas-host7.14 7.14.0-2 unindexed"]);
    repo.rockpkg("repo list").ok().stdout_has("7.14.0-2 (not indexed)").stderr_has("it lacks gfx90a");
    let client = repo.client(Manager::Apt, "stable");
    client.install(&["amdrocm-blas7.14-gfx942"]).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-blas7.14-gfx942"], "7.14.0-1");

    repo.untouched_by(|| repo.rockpkg("repo remove --gfx gfx90a --dry-run").ok().says("amdrocm-blas7.14-gfx90a"));
    repo.rockpkg(RETIRE).ok().never_says("not indexed");
    repo.rockpkg("repo list --gfx gfx90a").exits(2).says("no package for gfx90a");
    repo.rockpkg("verify").ok();
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm").into_values().collect::<Vec<_>>(), ["7.14.0-2"; 2]);
}

#[test]
fn an_rpm_that_is_removed_and_added_or_promoted_again_keeps_its_bytes() {
    require!("rpmbuild");
    let repo = Repo::new();
    let file = [repo.rpm(Foreign::new("t-tool", "1.0-1"))];
    repo.add(&file, "--distro rhel9").ok();
    let published = repo.published("stable", "*.rpm");
    let first = tree::sha256(&published);
    repo.rockpkg("repo remove t-tool").ok();
    repo.rockpkg("verify").ok();
    // A signature holds its time, in seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    repo.add(&file, "--distro rhel9").ok().says("1 added");
    assert_eq!(tree::sha256(&published), first);

    repo.add(&file, "--distro rhel9 --channel staging").ok();
    assert_ne!(tree::sha256(&repo.published("staging", "*.rpm")), first);
    repo.rockpkg("repo remove t-tool --channel stable").ok();
    repo.rockpkg("repo promote staging stable --version 1.0").ok().says("1 added");
    assert_eq!(tree::sha256(&published), first);
    repo.rockpkg("repo rollback --to 1").ok();
    repo.rockpkg("verify").ok();
}
