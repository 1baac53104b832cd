//! lintian and rpmlint find no error in the starter's packages but those that the manual explains.

use std::collections::BTreeSet;

use super::starter;
use crate::harness::{Execute, Run, require, scratch, sh, tree};

/// A target's package of each rule, a library, a dev package, a program and two kinds of metapackage.
const KINDS: &str =
    "krylov7.14-gfx942,einsum7.14-gfx942,einsum-host7.14,krylov-dev*,profiler7.14,hpc7.14-gfx942,core-sdk";

fn lint(script: &str, distro: &str, ending: &str) -> Run {
    let (repository, home) = (starter::repository(), scratch());
    let packages =
        tree::find(&repository.join("stable").join(distro), &format!("amdrocm-{{{KINDS}}}[-_]7.14.0-1?{ending}"));
    assert_eq!(packages.len(), 7);
    sh(script).args(packages).env("HOME", home.path()).env("KEY", repository.join("key.asc")).run()
}

#[track_caller]
fn assert_explained<'a>(tags: impl Iterator<Item = &'a str>, run: &Run) {
    let (manual, tags) = (include_str!("../../../docs/formats.md"), tags.collect::<BTreeSet<_>>());
    assert!(tags.contains("dir-or-file-in-opt"), "nothing was checked\n{run}");
    let unexplained: Vec<_> = tags.iter().filter(|tag| !manual.contains(&format!("`{tag}`"))).collect();
    assert!(unexplained.is_empty(), "{unexplained:?}\n{run}");
}

#[test]
fn lintian_finds_only_what_the_manual_explains() {
    require!("lintian", "clang", "cc", "cmake");
    let run = lint(r#"lintian --tag-display-limit 0 "$@""#, "debian12", "amd64.deb");
    let errors = || run.stdout.lines().filter(|line| line.starts_with("E: "));
    assert_explained(errors().filter_map(|line| line.split(' ').nth(2)), &run);
    assert!(errors().all(|line| !line.contains("malformed-deb-archive") || line.contains(".tar.zst not")), "{run}");
}

#[test]
fn rpmlint_finds_only_what_the_manual_explains() {
    require!("rpmlint", "rpm", "clang", "cc", "cmake");
    let script = r#"echo "%_dbpath $HOME/db" >"$HOME/.rpmmacros"; rpm --import "$KEY"; rpmlint "$@""#;
    let run = lint(script, "rhel9", "x86_64.rpm");
    assert_explained(run.stdout.lines().filter_map(|line| line.split_once(": E: ")?.1.split(' ').next()), &run);
}
