//! A repository that is kept with `rockpkg repo`.

use std::cell::Cell;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::client::{Client, Manager};
use super::foreign::Foreign;
use crate::harness::run::{Execute, Run};
use crate::harness::tree;
use crate::harness::workspace::Workspace;

/// A publish waits until the last one is a second old, for apt's sake. This spares that wait until a client watches.
pub struct Repo {
    workspace: Workspace,
    is_watched: Cell<bool>,
}

impl Deref for Repo {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Repo {
    /// In a folder that is no workspace.
    pub fn new() -> Self {
        Self::of(Workspace::empty())
    }

    pub fn of(workspace: Workspace) -> Self {
        Self { workspace, is_watched: Cell::new(false) }
    }

    fn backdate(&self) {
        let files = tree::find(&self.out(), "{*Release*,Packages.gz,repomd.xml*,SHA256SUMS*}");
        for file in files.iter().filter(|_| !self.is_watched.get()) {
            std::fs::File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        }
    }

    /// Runs rockpkg with the shared key. The words are split at spaces.
    pub fn rockpkg(&self, words: &str) -> Run {
        self.backdate();
        self.run(words.split_whitespace())
    }

    /// Likewise, with no `--key` but what the words give.
    pub fn rockpkg_keyless(&self, words: &str) -> Run {
        self.backdate();
        self.keyless().args(words.split_whitespace()).run()
    }

    pub fn deb(&self, package: Foreign<'_>) -> PathBuf {
        package.deb(&self.path("made"))
    }

    pub fn rpm(&self, package: Foreign<'_>) -> PathBuf {
        package.rpm(&self.path("made"))
    }

    pub fn package_for(&self, manager: Manager, package: Foreign<'_>) -> PathBuf {
        if manager == Manager::Apt { self.deb(package) } else { self.rpm(package) }
    }

    pub fn add(&self, files: &[impl AsRef<Path>], flags: &str) -> Run {
        self.backdate();
        let mut command = self.command();
        command.args(["repo", "add"]).args(files.iter().map(AsRef::as_ref)).args(flags.split_whitespace()).run()
    }

    /// Makes the packages in the manager's format, and adds them to its distro in `stable`.
    #[track_caller]
    pub fn publish(&self, manager: Manager, packages: &[Foreign<'_>]) -> Run {
        let files: Vec<PathBuf> = packages.iter().map(|package| self.package_for(manager, *package)).collect();
        self.add(&files, &format!("--distro {}", manager.distro())).ok()
    }

    /// `name version` of each package that `repo list` shows with these flags, and ` unindexed` if it is not indexed.
    #[track_caller]
    pub fn listed(&self, flags: &str) -> Vec<String> {
        let listing = self.keyless().args(["repo", "list", "--json"]).args(flags.split_whitespace()).run().ok().json();
        let describe = |entry: &serde_json::Value| {
            let unindexed = if entry["indexed"] == true { "" } else { " unindexed" };
            format!("{} {}{unindexed}", entry["name"].as_str().unwrap(), entry["version"].as_str().unwrap())
        };
        listing["packages"].as_array().unwrap().iter().map(describe).collect()
    }

    /// A client of a channel, or of `snapshots/<name>`.
    #[track_caller]
    pub fn client(&self, manager: Manager, publication: &str) -> Client {
        self.is_watched.set(true);
        Client::new(manager).with(&self.out(), publication)
    }

    /// Fails unless the job leaves the repository as it was.
    #[track_caller]
    pub fn untouched_by<T>(&self, job: impl FnOnce() -> T) -> T {
        let before = tree::listing(&self.out());
        let result = job();
        tree::assert_matches(&self.out(), &before);
        result
    }
}
