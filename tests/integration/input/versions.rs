//! Versions are taken as meant, or refused before building with the right spelling.

use super::{MATRIX, demo, plan, refused};
use crate::harness::Execute;

#[test]
fn spellings_with_one_meaning_are_taken_in_the_matrix_and_as_a_flag() {
    for typed in ["v7.15.0", "7.15", " 7.15.0 "] {
        let by_flag = plan(&demo(), &["--version", typed]);
        let by_file = plan(demo().replace(MATRIX, "7.14.0", typed), &[]);
        for plan in [by_flag, by_file] {
            assert_eq!(plan["version"], "7.15.0-1", "{typed}");
            assert_eq!(plan["prefix"], "/opt/rocm/core-7.15");
            assert_eq!(plan["packages"][0]["name"], "amdrocm-demo7.15");
        }
    }
}

#[test]
fn other_spellings_are_refused_with_the_right_one() {
    for (typed, mend) in [
        ("7.14.0-rc1", "write 7.14.0, and pass `--channel rc --rc 1`"),
        ("7.14.0-2", "write 7.14.0, and pass `--release 2`"),
        ("7.14.0-a-b", "write 7.14.0;"),
        ("7", "write three numbers"),
        ("7.14.0.1", "write three numbers"),
    ] {
        refused(&demo(), &["--version", typed]).says(mend);
        refused(demo().replace(MATRIX, "7.14.0", typed), &[]).says(mend).says("arch-matrix.toml:3:11");
    }
}

#[test]
fn each_channel_spells_its_version() {
    let workspace = demo();
    for (flags, version) in [
        (&["--channel", "dev", "--date", "2026-12-25T11:30:00+01:00"][..], "7.14.0~~dev20261225103000-1"),
        (&["--channel", "Nightly", "--date", "2026-12-25"], "7.14.0~a20261225-1"),
        (&["--channel", "nightly", "--date", "2026-12-25T23:30:00-05:00"], "7.14.0~a20261226-1"),
        (&["--channel", "rc", "--rc", "2"], "7.14.0~rc2-1"),
        (&["--channel", "staging", "--release", "3"], "7.14.0-3"),
        (&[], "7.14.0-1"),
    ] {
        assert_eq!(plan(&workspace, flags)["version"], version, "{flags:?}");
    }
}

#[test]
fn the_date_comes_from_the_flag_before_source_date_epoch() {
    let workspace = demo();
    let nightly = |flags: &[&str]| {
        let mut command = workspace.command();
        command.env("SOURCE_DATE_EPOCH", "1700000000").args(["plan", "--json", "--channel", "nightly"]);
        command.args(flags).run().ok()
    };
    nightly(&[]).json_is("/version", "7.14.0~a20231114-1");
    nightly(&["--date", "2026-01-02"]).json_is("/version", "7.14.0~a20260102-1");
}

#[test]
fn flags_that_contradict_each_other_or_mean_nothing_are_refused() {
    let workspace = demo();
    for (flags, cause) in [
        (&["--channel", "rc"][..], "pass `--rc 1`"),
        (&["--channel", "stable", "--rc", "1"], "`stable` takes no release candidate"),
        (&["--channel", "dev", "--release", "2"], "`dev` has no releases"),
        (&["--channel", "nigthly"], "did you mean `nightly`?"),
        (&["--release", "0"], "a whole number from 1"),
        (&["--channel", "nightly", "--date", "01/02/2026"], "write it like 2026-12-25"),
    ] {
        refused(&workspace, flags).says(cause);
    }
}

#[test]
fn the_release_belongs_to_the_matrixs_version_and_next_follows_what_was_published() {
    let workspace = demo();
    workspace.replace(MATRIX, "[product]", "[product]\nrelease = 4");
    let version = |flags: &[&str]| plan(&workspace, flags)["version"].clone();
    assert_eq!(version(&[]), "7.14.0-4");
    assert_eq!(version(&["--version", "7.14.1"]), "7.14.1-1");
    assert_eq!(version(&["--release", "next"]), "7.14.0-4");
    workspace.build(&["--distro", "debian12"]);
    assert_eq!(version(&["--release", "next"]), "7.14.0-5");
}
