//! The starter set, built once for all tests, and a user's program that links against it.

use std::path::PathBuf;

use crate::harness::{Client, Execute, Run, Workspace, available, key, rockpkg, shared};

pub const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/clients/program");

#[rustfmt::skip]
pub const ALL_TARGETS: [&str; 15] = [
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1102", "gfx1103",
    "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1200", "gfx1201",
];

pub fn can_be_built() -> bool {
    available(&["clang", "cc", "cmake"])
}

fn built() -> PathBuf {
    shared("starter", |folder| {
        rockpkg().arg("init").arg(folder).run().ok();
        rockpkg().arg("-C").arg(folder).arg("--key").arg(key()).arg("build").run().ok();
    })
}

/// Every target for every distro, in `stable`.
pub fn repository() -> PathBuf {
    built().join("repo-out")
}

/// A starter workspace with a repository of its own, which need not compile anything.
pub struct Starter {
    pub workspace: Workspace,
    cache: String,
}

impl Starter {
    pub fn new() -> Self {
        Self { workspace: Workspace::starter(), cache: built().join(".rockpkg/cache").display().to_string() }
    }

    #[track_caller]
    pub fn build(&self, flags: &[&str]) -> Run {
        self.workspace.build(&[&["--cache", &self.cache], flags].concat())
    }
}

/// Compiles the program to `/root/build/solve`, against the SDK in a prefix.
#[track_caller]
pub fn link_program(client: &Client, prefix: &str) {
    client.share(PROGRAM.as_ref());
    client.run(&["cmake", "-S", PROGRAM, "-B", "/root/build", &format!("-DCMAKE_PREFIX_PATH={prefix}")]).ok();
    client.run(&["cmake", "--build", "/root/build"]).ok();
}

/// What the program prints when it has loaded a target's kernels.
pub fn answer(target: &str) -> String {
    format!("1.000 2.000 5.000 {target}")
}
