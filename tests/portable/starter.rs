//! The starter's recipes with a small matrix, compiled once for all tests.

use std::path::{Path, PathBuf};

use crate::harness::{Execute, available, key, rockpkg, shared, write};

const MATRIX: &str = r#"
[product]
name = "amdrocm"
version = "7.14.0"
prefix = "/opt/rocm/core-{{ series }}"
maintainer = "Test <test@example.org>"
recipes = "recipes/starter"
wheel = "rocm"

[matrix]
targets = ["gfx90a", "gfx942"]

[distros]
debian12 = { family = "debian", glibc = "2.36" }
rhel9 = { family = "rhel", glibc = "2.34" }
sles15 = { family = "sles", glibc = "2.38" }

[gpus]
mi250 = { name = "AMD Instinct MI250", family = "instinct", target = "gfx90a" }
mi300x = { name = "AMD Instinct MI300X", family = "instinct", target = "gfx942" }
"#;

pub fn can_be_built() -> bool {
    available(&["clang", "cc", "cmake"])
}

fn build(workspace: &Path, flags: &[&str]) {
    rockpkg().arg("-C").arg(workspace).arg("--key").arg(key()).arg("build").args(flags).run().ok();
}

fn workspace() -> PathBuf {
    shared(concat!(env!("CARGO_CRATE_NAME"), "-starter"), |folder| {
        rockpkg().arg("init").arg(folder).run().ok();
        write(folder.join("arch-matrix.toml"), MATRIX);
        build(folder, &[]);
    })
}

/// It names its own folder as its address.
pub fn repository() -> PathBuf {
    workspace().join("repo-out")
}

/// The same packages in another repository, which has an address on the web.
#[allow(dead_code)]
pub fn publish(out: &Path, url: &str) {
    build(&workspace(), &["--out", out.to_str().unwrap(), "--base-url", url]);
}
