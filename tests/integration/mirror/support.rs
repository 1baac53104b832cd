//! Repositories to copy, and a mirror of one.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Execute, Foreign, Manager, Repo, Run, Server, Workspace, shared, tree};

/// A built repository for two targets and three distros. `krylov` is per target and needs `runtime`; `notes` stands alone.
pub fn built() -> PathBuf {
    shared("mirror-upstream", |folder| {
        let workspace = Workspace::new();
        workspace.prebuilt("runtime", &[("share/runtime.txt", "runtime")]);
        workspace.prebuilt("notes", &[("share/notes.txt", "notes")]);
        workspace.per_target("krylov").append("recipes/krylov.toml", "[package]\ndepends = [\"runtime\"]");
        workspace.build(&[]);
        tree::copy(&workspace.out(), folder);
    })
}

/// A repository with a deb of each name, at version 1-1.
pub fn repo_of(names: &[&str]) -> Repo {
    let repo = Repo::new();
    repo.publish(Manager::Apt, &names.iter().map(|name| Foreign::new(name, "1-1")).collect::<Vec<_>>());
    repo
}

/// A machine with no workspace and no key, which trusts the key that upstream had when it was set up.
pub struct Mirror {
    pub machine: Workspace,
    pub url: String,
}

impl Mirror {
    pub fn of(url: impl ToString, key: &Path) -> Self {
        let machine = Workspace::empty();
        machine.file("trusted.asc", fs_err::read(key).unwrap());
        Self { machine, url: url.to_string() }
    }

    pub fn over_http(upstream: &Path) -> (Self, Server) {
        let server = Server::start(upstream);
        (Self::of(server.url(), &upstream.join("key.asc")), server)
    }

    pub fn out(&self) -> PathBuf {
        self.machine.out()
    }

    /// The flags are split at spaces.
    pub fn command(&self, flags: &str) -> Command {
        let mut command = self.machine.keyless();
        command.args(["mirror", &self.url, "--trust", "trusted.asc", "--out"]).arg(self.out());
        command.args(flags.split_whitespace());
        command
    }

    pub fn run(&self, flags: &str) -> Run {
        self.command(flags).run()
    }

    pub fn verify(&self, flags: &str) -> Run {
        self.machine.keyless().arg("verify").args(flags.split_whitespace()).run()
    }

    /// `distro name version` of each package.
    #[track_caller]
    pub fn packages(&self) -> Vec<String> {
        let listing = self.machine.keyless().args(["repo", "list", "--json"]).run().ok().json();
        let describe =
            |entry: &serde_json::Value| ["distro", "name", "version"].map(|key| entry[key].as_str().unwrap()).join(" ");
        listing["packages"].as_array().unwrap().iter().map(describe).collect()
    }

    /// The names of the files that match a glob.
    pub fn files(&self, pattern: &str) -> Vec<String> {
        tree::find(&self.out(), pattern).iter().map(|path| path.file_name().unwrap().to_str().unwrap().into()).collect()
    }
}

/// All that a web server would give out.
pub fn public(folder: &Path) -> tree::Listing {
    tree::listing(folder).into_iter().filter(|(path, _)| !path.starts_with('.')).collect()
}

/// The names of the packages that were asked for since the last call, sorted.
pub fn fetched_packages(server: &Server) -> Vec<String> {
    let names = server.take_requests().into_iter().map(|request| request.path.rsplit('/').next().unwrap().to_owned());
    let mut names: Vec<String> =
        names.filter(|name| [".deb", ".rpm", ".tar.gz"].iter().any(|end| name.ends_with(end))).collect();
    names.sort();
    names
}
