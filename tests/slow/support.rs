//! The examples, and measured builds.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Execute, Run, Workspace, binary, key, lasting};

/// A copy of an example, with a repository of its own and the example's lasting cache.
pub struct Example {
    pub workspace: Workspace,
    pub cache: PathBuf,
    source: PathBuf,
}

impl Example {
    pub fn new(name: &str) -> Self {
        let (workspace, source) =
            (Workspace::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name));
        let parts = ["arch-matrix.toml", "rockpkg.lock", "recipes", "root", "cg.cpp"].map(|part| source.join(part));
        Command::new("cp").arg("-r").args(parts.iter().filter(|part| part.exists())).arg(workspace.root()).run().ok();
        Self { workspace, cache: lasting(&format!("cache-{name}")), source }
    }

    /// For tests of its packages, which then need not make and copy the images' base.
    pub fn without_images(self) -> Self {
        let mut matrix: toml::Table = self.workspace.read("arch-matrix.toml").parse().unwrap();
        matrix.remove("images");
        self.workspace.file("arch-matrix.toml", matrix.to_string());
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs_err::read(self.source.join(name)).unwrap()
    }

    pub fn build(&self, flags: &[&str]) -> (Run, Cost) {
        measured_build(&self.workspace, &self.cache, flags)
    }

    pub fn root(&self) -> PathBuf {
        let copy = Self::new(self.source.file_name().unwrap().to_str().unwrap()).without_images().workspace;
        fs_err::remove_dir_all(copy.path("recipes")).unwrap();
        made_root(&copy, &self.cache)
    }
}

/// The root of a workspace with no recipe, made if need be by a tiny build. That marks it as the cache's most recently used.
pub fn made_root(workspace: &Workspace, cache: &Path) -> PathBuf {
    // This run's own folder in the script keeps an earlier result from standing in.
    let run = format!(r#"touch "$DESTDIR$PREFIX/probe" # {}"#, workspace.root().display());
    workspace.local_recipe("probe", &format!("system = \"script\"\nrun = '{run}'"));
    measured_build(workspace, cache, &[]).0.ok();
    let roots = fs_err::read_dir(cache.join("roots")).unwrap().map(|entry| entry.unwrap().path());
    roots.max_by_key(|root| root.metadata().unwrap().modified().unwrap()).unwrap()
}

pub struct Cost {
    /// User and system time, with that of all children.
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_mebibytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.0} CPU s, {:.0} s in all", self.cpu_seconds, self.wall_seconds)
    }
}

pub fn measured_build(workspace: &Workspace, cache: &Path, flags: &[&str]) -> (Run, Cost) {
    let mut command = Command::new("/usr/bin/time");
    command.args(["--quiet", "--format", "%U %S %e %M", "--output", "cost"]).arg(binary()).arg("build").args(flags);
    let run = command.arg("--cache").arg(cache).arg("--key").arg(key()).current_dir(workspace.root()).run();
    let figures: Vec<f64> = workspace.read("cost").split_whitespace().map(|word| word.parse().unwrap()).collect();
    (run, Cost { cpu_seconds: figures[0] + figures[1], wall_seconds: figures[2], peak_mebibytes: figures[3] / 1024.0 })
}
