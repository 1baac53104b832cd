//! What the other commands make of a release that has kept packages.

use super::{change, publish, repo};
use crate::harness::{Repo, other_key, tree};

/// `staging` has three releases. The second changed `lib`, and the third `app`.
fn with_three_releases() -> Repo {
    let repo = repo(&["deb", "rpm", "tarball"], &["debian12", "rhel9"]);
    repo.rockpkg("build --channel staging").ok();
    for recipe in ["lib", "app"] {
        change(&repo, recipe, "2");
        publish(&repo, "--channel staging --release next", "debian12");
    }
    repo
}

/// The release numbers of `app`, `blas` and `lib` that `repo list` shows.
#[track_caller]
fn releases(repo: &Repo, flags: &str) -> String {
    let listed = repo.listed(&format!("--distro rhel9 amdrocm-app amdrocm-blas amdrocm-lib {flags}"));
    Vec::from_iter(listed.iter().map(|line| line.replace("amdrocm-", "").replace(" 7.14.0-", ""))).join(" ")
}

#[test]
fn it_is_listed_promoted_and_rolled_back_whole() {
    let repo = with_three_releases();
    assert_eq!(releases(&repo, "--channel staging --version 7.14.0-2"), "app2 blas1 lib2");
    repo.rockpkg("repo promote staging stable --version 7.14.0-2").ok().never_says("warning");
    assert_eq!(releases(&repo, "--channel stable"), "app2 blas1 lib2");
    repo.rockpkg("repo promote staging stable --version 7.14.0").ok().never_says("warning");
    assert_eq!(releases(&repo, "--channel stable --version 7.14.0-3"), "app3 blas1 lib2");
    repo.rockpkg("verify --json").ok().json_is("/provenance/unattested", 0);

    repo.rockpkg("repo rollback").ok();
    repo.rockpkg("repo diff --json 1 3").ok().json_is("/added", [(); 0]).json_is("/removed", [(); 0]);
    assert_eq!(releases(&repo, "--channel stable --version 7.14.0-2"), "app2 blas1 lib2");
    repo.rockpkg("verify").ok();
}

#[test]
fn pruning_and_removing_old_releases_leave_what_the_newest_has_kept() {
    let repo = with_three_releases();
    repo.rockpkg("repo remove --channel staging --version 7.14.0-1").ok().says("a later release has kept these");
    assert_eq!(releases(&repo, ""), "app2 app3 blas1 lib2");
    repo.rockpkg("repo prune --channel staging --keep 1 --grace 0").ok();
    assert_eq!(releases(&repo, ""), "app3 blas1 lib2");
    repo.rockpkg("verify --json").ok().json_is("/provenance/unattested", 0);
    repo.untouched_by(|| publish(&repo, "--channel staging --release next", "debian12"));
}

#[test]
fn a_package_is_as_old_as_the_last_night_that_has_it() {
    let repo = repo(&["rpm"], &["rhel9"]);
    for (age, recipe) in [(40, "app"), (30, "app"), (5, "app"), (1, "lib")] {
        change(&repo, recipe, &format!("{age} days old"));
        if age == 1 {
            repo.replace("recipes/blas.toml", "echo host", "echo changed");
        }
        let day = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * age);
        publish(&repo, &format!("--channel nightly --date {}", day.strftime("%F")), "rhel9");
    }
    repo.rockpkg("repo prune --channel nightly --keep-days 10").ok();
    assert_eq!(["app", "blas"].map(|name| repo.listed(&format!("amdrocm-{name}")).len()), [2, 2]);
}

#[test]
fn mirrors_have_the_same_releases() {
    let repo = repo(&["deb", "rpm"], &["debian12", "rhel9"]);
    let part = format!(
        "mirror repo-out --out part --trust repo-out/key.asc --gfx gfx942 --latest 1 --key {}",
        other_key().display()
    );
    for recipe in ["lib", "lib", "app"] {
        change(&repo, recipe, &format!("{}2", repo.read(format!("recipes/{recipe}/share/{recipe}.txt"))));
        publish(&repo, "--release next", "debian12");
        repo.rockpkg_keyless("mirror repo-out --out copy --trust repo-out/key.asc").ok();
        repo.rockpkg_keyless(&part).ok().never_says("not indexed");
    }
    for out in ["copy", "part"] {
        repo.rockpkg_keyless(&format!("verify --out {out}")).ok();
        let listed = repo
            .listed(&format!("--out {out} --distro rhel9 --version 7.14.0-3 amdrocm-lib7.14 amdrocm-blas7.14-gfx942"));
        assert_eq!(listed, ["amdrocm-blas7.14-gfx942 7.14.0-1", "amdrocm-lib7.14 7.14.0-2"]);
    }
}

#[test]
fn its_sbom_and_a_rebuild_cover_the_kept_packages() {
    let repo = with_three_releases();
    let sbom: serde_json::Value =
        serde_json::from_str(&repo.read("repo-out/staging/provenance/amdrocm-7.14.0.post3.spdx.json")).unwrap();
    let mut packages = sbom["packages"].as_array().unwrap().iter();
    assert_eq!(packages.find(|package| package["name"] == "amdrocm-lib7.14").unwrap()["versionInfo"], "7.14.0-2");

    let rebuilt = repo.rockpkg("verify --rebuild --json").ok().json_is("/rebuild/not_compared", [(); 0]).json();
    let compared = rebuilt["rebuild"]["packages"].as_array().unwrap();
    assert_eq!(compared.len(), repo.listed("--version 7.14.0-3").len());
    assert!(compared.iter().all(|package| package["result"] == "identical"), "{compared:#?}");
    repo.replace("recipes/blas.toml", "echo host", "echo changed");
    repo.rockpkg("verify --rebuild").exits(1).says("amdrocm-blas-host7.14_7.14.0-1");
}

#[test]
fn lost_files_are_packed_again_with_their_pins() {
    let repo = with_three_releases();
    let intact = tree::packages(&repo.out());
    for command in ["verify --repair", "build --changed-only --channel staging --release 3"] {
        for lost in ["amdrocm-app7.14_7.14.0-3*", "amdrocm-blas-host7.14*"] {
            fs_err::remove_file(repo.published("staging/debian12", lost)).unwrap();
        }
        repo.rockpkg(command).ok();
        assert_eq!(tree::packages(&repo.out()), intact);
    }
}
