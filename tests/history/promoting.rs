//! `repo promote`

use crate::harness::{Manager, require, tree};
use crate::with_recipe;

#[test]
fn stable_gets_the_very_bytes_of_the_highest_release_that_staging_has() {
    let depot = with_recipe(&["deb", "rpm", "tarball"], &["debian12", "rhel9"]);
    for flags in ["", "--release 2", "--version 7.14.1"] {
        depot.rockpkg(&format!("build --channel staging {flags}")).ok();
    }
    depot
        .untouched_by(|| depot.rockpkg("repo promote staging stable --version 7.14.0 --dry-run").ok().says("7.14.0-2"));
    depot.rockpkg("repo promote staging stable --version 7.14.0").ok();
    assert_eq!(depot.listed("--channel stable"), depot.listed("--channel staging --version 7.14.0-2"));
    let (stable, staging) = (depot.out().join("stable"), depot.out().join("staging"));
    for pattern in ["*.deb", "*.rpm", "*.tar.gz"] {
        let files = tree::find(&stable, pattern);
        assert!(!files.is_empty(), "no {pattern}");
        for file in files {
            assert_eq!(tree::sha256(&file), tree::sha256(&staging.join(file.strip_prefix(&stable).unwrap())));
        }
    }
    depot
        .untouched_by(|| depot.rockpkg("repo promote staging stable --version 7.14.0").ok().says("no package changed"));
    depot.rockpkg("verify").ok();

    require!("root", "dnf", "rpmbuild");
    let client = depot.client(Manager::Dnf, "stable");
    client.install(&["amdrocm-blas"]).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-blas7.14-gfx942"], "7.14.0-2");
}

#[test]
fn a_pre_release_or_an_incomplete_or_damaged_version_is_not_promoted() {
    let depot = with_recipe(&["deb"], &["debian12"]);
    for flags in ["--channel rc --rc 1", "--channel staging", "--channel staging --release 2 --gfx gfx942"] {
        depot.rockpkg(&format!("build {flags}")).ok();
    }
    tree::damage(&depot.published("staging", "*gfx90a*.deb"));
    depot.untouched_by(|| {
        let promote = |words: &str| depot.rockpkg(&format!("repo promote {words}"));
        promote("rc stable --version 7.14.0~rc1").exits(2).says("takes no pre-release");
        promote("rc stable --version 7.14.0rc1").exits(2).says("takes no pre-release");
        promote("staging stable --version 7.14.0").exits(2).says("not complete").says("--gfx gfx90a");
        promote("staging stable --version 7.14.0-1").exits(1).says("amdrocm-blas7.14-gfx90a_7.14.0-1_amd64.deb");
        promote("staging stable --version 7.15.0").exits(2).says("has no version 7.15.0").says("7.14.0-1");
        promote("staging staging --version 7.14.0").exits(2).says("itself");
        promote("nightly stable --version 7.14.0").exits(2).says("nothing was published to `nightly`");
        let candidate = depot.published("rc", "*gfx90a*.deb");
        depot.add(&[candidate], "--distro debian12").exits(2).says("takes no pre-release");
    });
}
