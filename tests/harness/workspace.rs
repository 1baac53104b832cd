//! A workspace in a temporary folder.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::files::{scratch, write, write_script};
use super::run::{Execute, Run, rockpkg};
use super::shared::key;
use super::tree;

/// The matrix of `Workspace::new`: the product `amdrocm` 7.14.0, and a distro for each of apt, dnf and zypper.
pub const TARGETS: [&str; 2] = ["gfx90a", "gfx942"];
pub const DISTROS: [&str; 3] = ["debian12", "rhel9", "sles15"];
pub const PREFIX: &str = "/opt/rocm/core-7.14";

const PRODUCT: &str = r#"[product]
name = "amdrocm"
version = "7.14.0"
prefix = "/opt/rocm/core-{{ series }}"
maintainer = "Test <test@example.org>"
modulefiles = false
"#;

fn distro_table(id: &str) -> String {
    let glibc = match id {
        "rhel8" | "oracle8" => "2.28",
        "rhel9" | "oracle9" | "rocky9" => "2.34",
        "ubuntu2204" => "2.35",
        "debian12" => "2.36",
        "sles15" => "2.38",
        "ubuntu2404" | "rhel10" | "oracle10" => "2.39",
        "sles16" => "2.40",
        "debian13" => "2.41",
        _ => panic!("the harness does not know the distro {id}"),
    };
    let family = id.trim_end_matches(|c: char| c.is_ascii_digit());
    format!("\n[distros.{id}]\nfamily = \"{family}\"\nglibc = \"{glibc}\"\n")
}

/// The text of a matrix.
pub fn matrix_of(targets: &[&str], distros: &[&str]) -> String {
    let distros: String = distros.iter().map(|id| distro_table(id)).collect();
    format!("{PRODUCT}\n[matrix]\ntargets = {targets:?}\n{distros}")
}

pub struct Workspace {
    folder: TempDir,
}

impl Workspace {
    /// An empty folder: for `init`, or for commands that need no workspace.
    pub fn empty() -> Self {
        Self { folder: scratch() }
    }

    /// A matrix of `TARGETS` and `DISTROS`, with no recipe yet.
    pub fn new() -> Self {
        Self::with_matrix(&TARGETS, &DISTROS)
    }

    pub fn with_matrix(targets: &[&str], distros: &[&str]) -> Self {
        let workspace = Self::empty();
        workspace.file("arch-matrix.toml", matrix_of(targets, distros));
        workspace
    }

    /// What `rockpkg init` writes.
    pub fn starter() -> Self {
        let workspace = Self::empty();
        rockpkg().arg("init").arg(workspace.root()).run().ok();
        workspace
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    /// The repository.
    pub fn out(&self) -> PathBuf {
        self.path("repo-out")
    }

    pub fn file(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        write(self.path(relative), content);
        self
    }

    /// An executable file.
    pub fn script(&self, relative: impl AsRef<Path>, text: impl AsRef<[u8]>) -> &Self {
        write_script(self.path(relative), text);
        self
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.path(relative)).unwrap()
    }

    pub fn chmod(&self, relative: impl AsRef<Path>, mode: u32) -> &Self {
        fs_err::set_permissions(self.path(relative), PermissionsExt::from_mode(mode)).unwrap();
        self
    }

    pub fn symlink(&self, relative: impl AsRef<Path>, target: impl AsRef<Path>) -> &Self {
        let link = self.path(relative);
        fs_err::create_dir_all(link.parent().unwrap()).unwrap();
        fs_err::os::unix::fs::symlink(target, link).unwrap();
        self
    }

    pub fn append(&self, relative: &str, text: &str) -> &Self {
        self.file(relative, format!("{}\n{text}\n", self.read(relative)))
    }

    /// Replaces text that must be in the file.
    #[track_caller]
    pub fn replace(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} does not hold {old:?}:\n{text}");
        self.file(relative, text.replace(old, new))
    }

    /// Adds tables, such as `[output]`, to the end of the matrix.
    pub fn matrix(&self, tables: &str) -> &Self {
        self.append("arch-matrix.toml", tables)
    }

    pub fn recipe(&self, name: &str, text: &str) -> &Self {
        self.file(format!("recipes/{name}.toml"), text)
    }

    /// A recipe whose source is the folder `recipes/<name>`. `build` follows its `[build]` line.
    pub fn local_recipe(&self, name: &str, build: &str) -> &Self {
        fs_err::create_dir_all(self.path("recipes").join(name)).unwrap();
        let head = format!("summary = \"The {name} of a test\"\nlicense = \"MIT\"\n\n[source]\npath = \"{name}\"\n");
        self.recipe(name, &format!("{head}\n[build]\n{build}\n"))
    }

    /// A recipe for all targets that ships these files, which are kept in `recipes/<name>`.
    pub fn prebuilt(&self, name: &str, files: &[(&str, &str)]) -> &Self {
        for (path, content) in files {
            self.file(format!("recipes/{name}/{path}"), content);
        }
        self.local_recipe(name, "system = \"prebuilt\"")
    }

    /// A per-target recipe that needs no compiler: a host file, a header, and a file named after each target.
    pub fn per_target(&self, name: &str) -> &Self {
        let build = format!(
            r#"system = "script"
per-target = true
run = '''
mkdir -p "$DESTDIR$PREFIX/share/{name}" "$DESTDIR$PREFIX/include"
echo host >"$DESTDIR$PREFIX/share/{name}/host.txt"
echo "$GFX" >"$DESTDIR$PREFIX/share/{name}/tuning-$GFX.txt"
echo '#pragma once' >"$DESTDIR$PREFIX/include/{name}.h"
'''

[audit]
allow = ["gpu-code"]"#
        );
        self.local_recipe(name, &build)
    }

    /// The binary, started in this folder, with no `--key`.
    pub fn keyless(&self) -> Command {
        let mut command = rockpkg();
        command.current_dir(self.root());
        command
    }

    /// The binary, started in this folder, with the shared key.
    pub fn command(&self) -> Command {
        let mut command = self.keyless();
        command.arg("--key").arg(key());
        command
    }

    pub fn run<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Run {
        self.command().args(arguments).run()
    }

    /// Runs `build` with these flags, and expects success.
    #[track_caller]
    pub fn build(&self, flags: &[&str]) -> Run {
        self.command().arg("build").args(flags).run().ok()
    }

    /// The one file under `repo-out/<folder>` whose name matches the glob.
    #[track_caller]
    pub fn published(&self, folder: &str, pattern: &str) -> PathBuf {
        tree::find_one(&self.out().join(folder), pattern)
    }
}
