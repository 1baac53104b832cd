//! The repository that most tests of the page look at.

use std::path::PathBuf;

use super::browser::Browser;
use crate::harness::{Repo, Workspace, shared, tree};

pub const TEXT: &str = "</script></noscript><b id=bold>bold</b> <!-- &amp; $& @BASE@";

const TABLES: &str = r#"
[gpus]
mi250 = { name = "AMD Instinct MI250", family = "instinct", target = "gfx90a" }
mi300x = { name = "AMD Instinct MI300X", family = "instinct", target = "gfx942" }
rx7900 = { name = "RX <i id=bold>7900</i> XTX", family = "radeon", target = "gfx1100", distros = ["rhel"] }

[images.sdk]
base = "scratch"
distro = "debian12"
recipes = ["hpc-sdk"]

[images.tools]
base = "scratch"
distro = "debian12"
recipes = ["hpc", "profiler"]
"#;

const HPC: &str = r#"summary = "Libraries"
package.depends = ["tuner"]
wheel = { extra = "hpc", target-name = "device", target-extra = "device" }"#;

const HPC_SDK: &str = r#"summary = "Libraries and headers"
package.depends = ["hpc", "tuner:dev"]
wheel.extra = "devel""#;

/// `stable` has 7.13 and 7.14, the snapshot `paper` has 7.13, and `nightly` has gfx942 on RHEL 9. gfx90a is not built
/// for SLES.
pub fn site() -> PathBuf {
    shared("install-page", |folder| {
        let repo = Repo::of(Workspace::with_matrix(
            &["gfx90a", "gfx942", "gfx1100"],
            &["debian12", "rhel8", "rhel9", "sles15"],
        ));
        let matrix = "arch-matrix.toml";
        repo.replace(matrix, "[matrix]", "[matrix]\nexclude = [{ target = \"gfx90a\", distro = \"sles\" }]");
        repo.replace(matrix, "[product]", &format!("[product]\nwheel = 'rocm'\nnotice = '{TEXT}'")).matrix(TABLES);
        repo.per_target("tuner").recipe("hpc", HPC).recipe("hpc-sdk", HPC_SDK);
        repo.prebuilt("profiler", &[("share/profiler.txt", "hello")]);
        repo.append("recipes/profiler.toml", "[wheel]\nextra = 'profiler'");
        repo.replace("recipes/profiler.toml", "The profiler of a test", TEXT);
        repo.rockpkg(&format!("build --version 7.13.0 --base-url file://{}/repo-out", folder.display())).ok();
        repo.rockpkg("repo snapshot paper").ok();
        repo.rockpkg("build").ok();
        repo.rockpkg("build --channel nightly --date 2026-12-25 --gfx gfx942 --distro rhel9").ok();
        tree::copy(&repo.out(), &folder.join("repo-out"));
    })
    .join("repo-out")
}

impl Browser {
    /// The last line of the step that installs.
    pub fn install_line(&self) -> String {
        self.text("#commands-install").lines().next_back().unwrap().into()
    }

    /// What the page says that it cannot do.
    pub fn unmet(&self) -> Vec<String> {
        self.texts("#unmet p")
    }

    pub fn rows(&self, table: &str) -> Vec<String> {
        self.texts(&format!("{table} tbody tr")).iter().map(|row| row.replace('\t', " ")).collect()
    }
}
