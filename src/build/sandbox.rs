//! Starts a command in a root: directly on the host, and elsewhere through bubblewrap, with the
//! root read-only, no network, and the work folder always at the same path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::model::{Error, Result};
use crate::store::process;

const WORK_FOLDER: &str = "/rockpkg-build";
const SEARCH_PATH: [&str; 7] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/opt/rocm/bin"];

/// A root's top folder; `/` is the host.
#[derive(Clone, Copy)]
pub struct Sandbox<'a>(pub &'a Path);

impl Sandbox<'_> {
    pub fn is_host(self) -> bool {
        self.0 == Path::new("/")
    }

    /// Where programs are looked for, as paths inside the root.
    pub fn search_path(self) -> Vec<PathBuf> {
        if self.is_host() { process::search_path() } else { SEARCH_PATH.map(PathBuf::from).into() }
    }

    /// The work folder as a command sees it.
    pub fn sees(self, work: &Path) -> PathBuf {
        if self.is_host() { work.into() } else { WORK_FOLDER.into() }
    }

    /// The file on this machine that a path inside the root leads to. Absolute links stay inside.
    pub fn real_path(self, inside: &Path) -> Option<PathBuf> {
        let mut left: Vec<PathBuf> = inside.iter().rev().map(PathBuf::from).collect();
        let (mut reached, mut links) = (PathBuf::from("/"), 0);
        let outside = |path: &Path| self.0.join(path.strip_prefix("/").unwrap_or(path));
        while let Some(part) = left.pop() {
            if part == Path::new("..") {
                reached.pop();
                continue;
            }
            reached.push(part);
            if outside(&reached).symlink_metadata().ok()?.is_symlink() {
                links += 1;
                left.extend(outside(&reached).read_link().ok().filter(|_| links < 40)?.iter().rev().map(PathBuf::from));
                reached.pop();
            }
        }
        Some(outside(&reached))
    }

    /// The command inherits none of our environment, so it can see no secret of ours.
    pub fn command(self, program: &Path, work: &Path, environment: &BTreeMap<String, String>) -> Result<Command> {
        let mut command = if self.is_host() { Command::new(program) } else { self.bubblewrap(work)? };
        if !self.is_host() {
            // As arguments, since a root's LD_LIBRARY_PATH is not for bubblewrap itself.
            command.args(environment.iter().flat_map(|(name, value)| ["--setenv", name, value])).arg("--").arg(program);
        }
        command.env_clear().envs(environment.iter().filter(|_| self.is_host())).current_dir(work);
        Ok(command)
    }

    fn bubblewrap(self, work: &Path) -> Result<Command> {
        let missing = || {
            Error::job("a root is entered with bubblewrap, which is not installed")
                .help("install the package `bubblewrap`")
        };
        let mut command = Command::new(process::find("bwrap").ok_or_else(missing)?);
        command.args(["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--die-with-parent"]);
        command.args(["--hostname", "localhost", "--cap-drop", "ALL"]);
        // bubblewrap does not wait for a first process of its own, which would hide the build's CPU time from `time`.
        command.arg("--as-pid-1");
        // The top folders are mounted one by one, so that the root itself needs no mount point of ours.
        for entry in fs_err::read_dir(self.0)? {
            let (path, inside) = entry.map(|entry| (entry.path(), Path::new("/").join(entry.file_name())))?;
            match path.read_link() {
                _ if ["/dev", "/proc", "/tmp", WORK_FOLDER].iter().any(|ours| inside == Path::new(ours)) => continue,
                Ok(to) => command.arg("--symlink").arg(to).arg(inside),
                Err(_) => command.arg("--ro-bind").arg(path).arg(inside),
            };
        }
        command.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind"]).arg(work).args([
            WORK_FOLDER,
            "--chdir",
            WORK_FOLDER,
        ]);
        command.args(["--remount-ro", "/"]);
        Ok(command)
    }
}
