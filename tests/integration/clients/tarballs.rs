//! The prefix as one archive, with signed checksums.

use std::process::Command;

use super::starter::{self, ALL_TARGETS, PROGRAM, answer};
use crate::harness::{Client, Execute, Manager, PREFIX, require, scratch, sh, tree};

#[test]
fn the_checksums_are_signed_and_cover_every_tarball() {
    require!("gpg", "gpgv");
    if !starter::can_be_built() {
        return;
    }
    let (home, repository) = (scratch(), starter::repository());
    let check = r#"gpg --homedir "$1" --dearmor <../../key.asc >"$1/key.gpg"
        gpgv --homedir "$1" --keyring "$1/key.gpg" SHA256SUMS.asc SHA256SUMS
        sha256sum --check --strict SHA256SUMS"#;
    let run = sh(check).arg(home.path()).current_dir(repository.join("stable/tarball")).run().ok();
    let expected = ALL_TARGETS.iter().chain(&["multiarch"]).map(|name| format!("amdrocm-7.14.0-{name}.tar.gz: OK"));
    let (mut found, mut expected) = (run.lines(), expected.collect::<Vec<_>>());
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn a_program_links_against_a_tarball_wherever_it_is_unpacked() {
    if !starter::can_be_built() {
        return;
    }
    for (name, target) in [("gfx950", "gfx950"), ("multiarch", "gfx1201")] {
        let folder = scratch();
        let (prefix, program) = (folder.path().join("rocm"), folder.path().join("build/solve"));
        let tarball = starter::repository().join(format!("stable/tarball/amdrocm-7.14.0-{name}.tar.gz"));
        let build = r#"mkdir rocm; tar -xf "$1" -C rocm
            cmake -S "$2" -B build -DCMAKE_PREFIX_PATH="$PWD/rocm"; cmake --build build"#;
        sh(build).arg(tarball).arg(PROGRAM).current_dir(folder.path()).run().ok();

        let mut solve = Command::new(program);
        if name == "multiarch" {
            solve.env("LD_LIBRARY_PATH", prefix.join(format!("targets/{target}/lib")));
        }
        solve.run().ok().prints(&answer(target));
        assert_eq!(tree::find(&prefix, "*.hsaco").len(), if name == "multiarch" { 15 } else { 1 });
        let code = prefix.join(format!("lib/einsum/einsum-{target}.hsaco"));
        Command::new(prefix.join("bin/kernel-report")).arg(code).run().ok().says(target).says("einsum_matmul");
    }
}

#[test]
fn a_tarball_holds_what_the_packages_install() {
    require!("root", "apt-get");
    if !starter::can_be_built() {
        return;
    }
    let (folder, repository) = (scratch(), starter::repository());
    let client = Client::new(Manager::Apt).with(&repository, "stable");
    client.install(&["amdrocm-hpc-sdk7.14-gfx942", "amdrocm-core-sdk"]).ok();
    let tarball = repository.join("stable/tarball/amdrocm-7.14.0-gfx942.tar.gz");
    sh(r#"tar -xf "$1" -C "$2""#).arg(tarball).arg(folder.path()).run().ok();

    let (mut installed, mut unpacked) = (tree::listing(&client.changed(PREFIX)), tree::listing(folder.path()));
    let chosen = unpacked.remove("lib/libkrylov_kernels.so.1").unwrap();
    assert_eq!(chosen, "link to ../targets/gfx942/lib/libkrylov_kernels.so.1");
    assert!(installed.remove("lib/libkrylov_kernels.so.1").unwrap().starts_with("link to /etc/alternatives/"));
    for (path, description) in installed {
        assert_eq!(unpacked.get(&path), Some(&description), "{path}");
    }
}
