//! `repo remove`

use crate::harness::{Depot, Foreign, Manager, require, tree};
use crate::with_recipe;

#[test]
fn a_removal_never_strands_another_package() {
    require!("dpkg-deb");
    let depot = Depot::new();
    let release = |version, needs| [Foreign::new("t-lib", version), Foreign::new("t-app", version).with(needs)];
    let others = [Foreign::new("t-plugin", "1.0-1").with("Depends: t-app"), Foreign::new("other", "2.0-1")];
    let (first, second) = (release("1.0-1", "Depends: t-lib (= 1.0-1)"), release("2.0-1", "Depends: t-lib (= 2.0-1)"));
    depot.stock(Manager::Apt, &[first, second, others].concat());

    depot.untouched_by(|| {
        depot.rockpkg("repo remove t-lib").exits(2).says("t-app 1.0-1 needs t-lib").says("--with-dependents");
        depot.rockpkg("repo remove t-app --version 2.0").exits(2).says("apt could not install");
        depot.rockpkg("repo remove t-lob").exits(2).says("did you mean `t-lib`");
        depot.rockpkg("repo remove t-lib --version 3.0").exits(2).says("no package of `stable` fits");
        depot.rockpkg("repo remove t-lib --distro rhel9").exits(2).says("nothing for `rhel9`");
        depot.rockpkg("repo remove t-lib --channel rc").exits(2).says("nothing was published to `rc`");
        depot.rockpkg("repo remove --gfx all").exits(2).says("every package");
        depot.rockpkg("repo remove").exits(2);
        depot.rockpkg("repo remove t-lib --with-dependents --dry-run").ok().says("t-plugin").says("5 removed");
    });
    depot.rockpkg("repo remove t-* --version 2.0").ok();
    assert_eq!(depot.listed(""), ["other 2.0-1", "t-app 1.0-1", "t-lib 1.0-1", "t-plugin 1.0-1"]);
    depot.rockpkg("repo remove t-lib --with-dependents").ok();
    assert_eq!(depot.listed(""), ["other 2.0-1"]);
    depot.rockpkg("verify").ok();
}

#[test]
fn a_removal_spares_the_rpm_that_has_a_required_path() {
    require!("rpmbuild");
    let depot = Depot::new();
    let user = Foreign::new("t-app", "1.0-1").with("Requires: /usr/share/t-lib/version");
    depot.stock(Manager::Dnf, &[user, Foreign::new("t-lib", "1.0-1")]);
    depot.untouched_by(|| {
        depot.rockpkg("repo remove t-lib").exits(2).says("t-app 1.0-1 needs /usr/share/t-lib/version")
    });
}

#[test]
fn retiring_a_target_lets_the_release_that_lacks_it_through() {
    const RETIRE: &str = "repo remove --gfx gfx90a --distro debian12 --channel stable";
    require!("root", "apt-get");
    let depot = with_recipe(&["deb"], &["debian12"]);
    depot.rockpkg("build").ok();
    depot.rockpkg("build --release 2 --gfx gfx942").ok().says(RETIRE);
    assert_eq!(depot.listed("*-host*"), ["amdrocm-blas-host7.14 7.14.0-1", "amdrocm-blas-host7.14 7.14.0-2 held"]);
    depot.rockpkg("repo list").ok().stdout_has("7.14.0-2 (not indexed)").stderr_has("it lacks gfx90a");
    let client = depot.client(Manager::Apt, "stable");
    client.install(&["amdrocm-blas7.14-gfx942"]).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-blas7.14-gfx942"], "7.14.0-1");

    depot.untouched_by(|| depot.rockpkg("repo remove --gfx gfx90a --dry-run").ok().says("amdrocm-blas7.14-gfx90a"));
    depot.rockpkg(RETIRE).ok().never_says("not indexed");
    depot.rockpkg("repo list --gfx gfx90a").exits(2).says("no package for gfx90a");
    depot.rockpkg("verify").ok();
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm").into_values().collect::<Vec<_>>(), ["7.14.0-2"; 2]);
}

#[test]
fn an_rpm_that_is_removed_and_added_again_keeps_its_bytes() {
    require!("rpmbuild");
    let depot = Depot::new();
    let file = [depot.rpm(Foreign::new("t-tool", "1.0-1"))];
    depot.add(&file, "--distro rhel9").ok();
    let published = depot.published("stable", "*.rpm");
    let first = tree::sha256(&published);
    depot.rockpkg("repo remove t-tool").ok();
    depot.rockpkg("verify").ok();
    // A signature holds its time, in seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    depot.add(&file, "--distro rhel9").ok().says("1 added");
    assert_eq!(tree::sha256(&published), first);
    depot.rockpkg("verify").ok();
}
