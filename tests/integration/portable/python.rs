//! Fresh virtual environments, and the real pip and uv to fill them.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Execute, Run, TARGETS, Workspace, available, scratch, tools, tree};

pub fn is_available() -> bool {
    available(&[&tools::from_pypi("pip"), &tools::from_pypi("uv")])
}

/// A script for a Python that has PyYAML and jsonschema.
pub fn script(text: &str) -> Command {
    let mut command = Command::new(tools::from_pypi("python"));
    command.args(["-c", text]);
    command
}

pub fn wheels_only() -> Workspace {
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12"]);
    workspace.matrix("[output]\nformats = [\"wheel\"]");
    workspace
}

pub fn stable(workspace: &Workspace) -> String {
    format!("file://{}/stable", workspace.out().display())
}

#[derive(Clone, Copy)]
pub enum Installer {
    Pip,
    Uv,
}

pub struct Venv {
    installer: Installer,
    root: PathBuf,
    _folder: TempDir,
}

impl Venv {
    pub fn new(installer: Installer) -> Self {
        Self::named(installer, "venv")
    }

    pub fn named(installer: Installer, name: &str) -> Self {
        let folder = scratch();
        let venv = Self { installer, root: folder.path().join(name), _folder: folder };
        Command::new(tools::from_pypi("python")).args(["-m", "venv", "--without-pip"]).arg(venv.root()).run().ok();
        venv
    }

    fn root(&self) -> &Path {
        &self.root
    }

    /// One of its programs, with no variable set: neither `LD_LIBRARY_PATH` nor another index.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.root().join("bin").join(name));
        command.env_clear();
        command
    }

    pub fn python(&self, text: &str) -> Command {
        let mut command = self.program("python");
        command.args(["-c", text]);
        command
    }

    pub fn installer(&self, words: &[&str]) -> Run {
        let (program, flags): (_, &[&str]) = match self.installer {
            Installer::Pip => ("pip", &["--no-cache-dir", "--disable-pip-version-check"]),
            Installer::Uv => ("uv", &["--no-cache", "--no-config", "pip"]),
        };
        let mut command = Command::new(tools::from_pypi(program));
        command.env_clear().env("PATH", "/usr/bin:/bin").env("PIP_CONFIG_FILE", "/dev/null");
        command.env("PIP_PYTHON", self.root()).env("VIRTUAL_ENV", self.root()).args(flags).args(words).run()
    }

    /// `channel` is the address of a channel's folder.
    pub fn install(&self, channel: &str, words: &[&str]) -> Run {
        self.installer(&[&["install", "--index-url", &format!("{channel}/whl/")], words].concat())
    }

    /// `name version` of each installed wheel.
    pub fn installed(&self) -> Vec<String> {
        let of_record = |record: &PathBuf| {
            let folder = record.parent()?.file_name()?.to_str()?.strip_suffix(".dist-info")?;
            Some(folder.replace('-', " ").replace('_', "-"))
        };
        let mut wheels: Vec<String> =
            tree::find(&self.root().join("lib"), "RECORD").iter().filter_map(of_record).collect();
        wheels.sort();
        wheels
    }

    pub fn names(&self) -> Vec<String> {
        self.installed().iter().map(|wheel| wheel.split(' ').next().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn uninstall(&self, names: &[&str]) {
        let verb: &[&str] =
            if matches!(self.installer, Installer::Pip) { &["uninstall", "-y"] } else { &["uninstall"] };
        self.installer(&[verb, names].concat()).ok();
    }

    /// Where the wheels put the prefix.
    pub fn prefix(&self, module: &str) -> PathBuf {
        self.python(&format!("import {module}; print({module}.PREFIX)")).run().ok().stdout.trim().into()
    }

    pub fn listing(&self) -> tree::Listing {
        tree::listing(self.root())
    }

    /// But for uv's own lock.
    #[track_caller]
    pub fn assert_is(&self, listing: &tree::Listing) {
        let _ = fs_err::remove_file(self.root().join(".lock"));
        tree::assert_matches(self.root(), listing);
    }
}
