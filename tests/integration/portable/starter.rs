//! The starter's recipes with a small matrix, compiled once for all tests.

use std::path::{Path, PathBuf};

use crate::harness::{DISTROS, Execute, TARGETS, available, key, matrix_of, rockpkg, shared, write};

const GPUS: &str = r#"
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
    shared("small-starter", |folder| {
        rockpkg().arg("init").arg(folder).run().ok();
        let product = "recipes = \"recipes/starter\"\nwheel = \"rocm\"";
        let matrix = matrix_of(&TARGETS, &DISTROS).replace("modulefiles = false", product);
        write(folder.join("arch-matrix.toml"), matrix + GPUS);
        build(folder, &[]);
    })
}

/// It names its own folder as its address.
pub fn repository() -> PathBuf {
    workspace().join("repo-out")
}

/// The same packages in another repository, which has an address on the web.
pub fn publish(out: &Path, url: &str) {
    build(&workspace(), &["--out", out.to_str().unwrap(), "--base-url", url]);
}
