//! A mirror gets again from its upstream whatever it has lost.

use std::path::PathBuf;

use super::foreign_repo::ForeignRepo;
use super::support::{Mirror, fetched_packages, repo_of};
use crate::harness::{Foreign, Manager, other_key, require, tree};

fn without_dates(mirror: &Mirror) -> tree::Listing {
    let mut listing = tree::listing(&mirror.out());
    listing.retain(|path, _| !path.ends_with("state/published") && !path.starts_with('.'));
    listing
}

#[test]
fn the_next_run_or_a_repair_fetches_any_lost_or_damaged_file_again() {
    require!("dpkg-deb");
    let upstream = repo_of(&["tool"]);
    upstream.publish(Manager::Apt, &[Foreign::new("tool", "2-1")]);
    let (mirror, _server) = Mirror::over_http(&upstream.out());
    mirror.run("").ok();
    let whole = without_dates(&mirror);
    let files: Vec<PathBuf> = whole.keys().map(|path| mirror.out().join(path)).filter(|path| path.is_file()).collect();
    for file in files.iter().filter(|file| file.to_str().unwrap().contains("/state/") || file.extension().is_some()) {
        fs_err::remove_file(file).unwrap();
        mirror.verify("").exits(1);
        mirror.run("").ok();
        assert_eq!(without_dates(&mirror), whole, "{file:?}");
    }
    files.iter().for_each(|file| tree::damage(file));
    mirror.verify("--repair").ok();
    assert_eq!(without_dates(&mirror), whole);

    // A repair brings nothing that is new upstream.
    upstream.publish(Manager::Apt, &[Foreign::new("tool", "3-1")]);
    tree::damage(&mirror.machine.published("stable", "tool_1-1_amd64.deb"));
    mirror.verify("--repair").ok().says("Restored stable/debian12/pool/main/t/tool/tool_1-1_amd64.deb");
    assert_eq!(without_dates(&mirror), whole);
}

#[test]
fn a_lost_channel_is_fetched_again_and_one_that_was_left_out_is_not_missed() {
    require!("dpkg-deb");
    let upstream = repo_of(&["tool"]);
    upstream.rockpkg("repo snapshot old").ok();
    upstream.rockpkg("repo promote stable staging --version 1").ok();
    let (mirror, _server) = Mirror::over_http(&upstream.out());
    mirror.run("--channel stable").ok();
    let whole = without_dates(&mirror);
    for mend in [|mirror: &Mirror| mirror.verify("--repair"), |mirror: &Mirror| mirror.run("--channel stable")] {
        mirror.verify("").ok();
        fs_err::remove_dir_all(mirror.out().join("stable")).unwrap();
        mirror.verify("").exits(1).says("stable/state/head is missing");
        mend(&mirror).ok();
        assert_eq!(without_dates(&mirror), whole);
    }

    upstream.rockpkg("repo push copy").ok();
    fs_err::remove_dir_all(upstream.path("copy/staging")).unwrap();
    upstream.rockpkg("repo push copy").ok();
    upstream.rockpkg("verify --out copy").ok().says("staging");
}

#[test]
fn a_partial_mirror_fetches_a_lost_package_again() {
    require!("dpkg-deb", "rpmbuild");
    let upstream = repo_of(&["tool"]);
    upstream.publish(Manager::Dnf, &[Foreign::new("tool", "1-1")]);
    let ((mirror, server), flags) =
        (Mirror::over_http(&upstream.out()), format!("tool --key {}", other_key().display()));
    mirror.run(&flags).ok();
    let (packages, fetched) = (tree::packages(&mirror.out()), fetched_packages(&server));
    assert_eq!(fetched, ["tool-1-1.x86_64.rpm", "tool_1-1_amd64.deb"]);
    tree::find(&mirror.out(), "{*.deb,*.rpm,InRelease}").iter().for_each(|file| fs_err::remove_file(file).unwrap());
    mirror.verify("").exits(1);
    mirror.run(&flags).ok();
    assert_eq!((tree::packages(&mirror.out()), fetched_packages(&server)), (packages, fetched));
    mirror.verify("").ok();
}

#[test]
fn a_mirror_of_another_tool_is_repaired() {
    require!("gpg", "reprepro");
    let foreign = ForeignRepo::new();
    foreign.reprepro(&[&Foreign::new("tool", "1-1").deb(&foreign.0.path("made"))]);
    let mirror = foreign.mirror_at(foreign.public().display());
    mirror.run("--suite lab").ok();
    let whole = without_dates(&mirror);
    tree::damage(&tree::find_one(&mirror.out(), "*.deb"));
    fs_err::remove_file(tree::find_one(&mirror.out(), "InRelease")).unwrap();
    mirror.verify("--suite lab --trust trusted.asc --repair").ok().says("Restored");
    assert_eq!(without_dates(&mirror), whole);
}
