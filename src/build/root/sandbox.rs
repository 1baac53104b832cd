//! Starts a command in a root: directly on the host, and elsewhere through bubblewrap, with the
//! root read-only, no network, and the work folder always at the same path.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::model::{CpuArch, Error, Result, wording};
use crate::sys::{atomic, chroot, credentials, process};

/// At the top of a root: the variables that its images and its `env` set, as JSON.
pub const ENVIRONMENT_FILE: &str = ".rockpkg-env";
pub const WORK_FOLDER: &str = "/rockpkg-build";
const SEARCH_PATH: [&str; 7] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/opt/rocm/bin"];

#[rustfmt::skip]
const ISOLATION: [&str; 9] = [
    "--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--die-with-parent",
    "--hostname", "localhost", "--cap-drop", "ALL",
];

fn find_bubblewrap() -> Result<PathBuf> {
    process::find("bwrap").ok_or_else(|| {
        Error::job("a root is entered with bubblewrap, which is not installed").help("install the package `bubblewrap`")
    })
}

/// A root's top folder; `/` is the host.
#[derive(Clone, Copy)]
pub struct Sandbox<'a>(pub &'a Path);

impl Sandbox<'_> {
    pub fn is_host(self) -> bool {
        self.0 == Path::new("/")
    }

    /// Where programs are looked for, as paths inside the root.
    pub fn search_path(self) -> Vec<PathBuf> {
        if self.is_host() {
            return process::search_path();
        }
        let own = self.own_environment().remove("PATH").unwrap_or_default();
        let mut folders = Vec::new();
        for folder in own.split(':').filter(|folder| folder.starts_with('/')).chain(SEARCH_PATH) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders.into_iter().map(PathBuf::from).collect()
    }

    pub fn own_environment(self) -> BTreeMap<String, String> {
        let file = self.real_path(Path::new(ENVIRONMENT_FILE)).filter(|_| !self.is_host());
        file.and_then(|file| serde_json::from_slice(&fs_err::read(file).ok()?).ok()).unwrap_or_default()
    }

    pub fn set_own_environment(self, environment: &BTreeMap<String, String>) -> Result<()> {
        let file = self.0.join(ENVIRONMENT_FILE);
        atomic::remove_tree(&file)?;
        atomic::write(&file, &serde_json::to_vec(environment)?)
    }

    /// The environment of every command in the root.
    pub fn environment(self) -> BTreeMap<String, String> {
        let mut environment = self.own_environment();
        environment.insert("PATH".into(), wording::list(self.search_path().iter().map(|folder| folder.display()), ":"));
        environment
    }

    /// Checks that bubblewrap can make a sandbox on this machine, and returns its path.
    pub fn try_bubblewrap() -> Result<PathBuf> {
        let program = find_bubblewrap()?;
        let mut command = credentials::with_none(&program);
        command.args(ISOLATION).args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":"]);
        process::output(&mut command, &[]).map(|_| program).map_err(|error| {
            error.within("bubblewrap cannot make a sandbox here").help(
                "allow user namespaces: see the sysctls `user.max_user_namespaces` and `kernel.apparmor_restrict_unprivileged_userns`; a container may need `--privileged`",
            )
        })
    }

    /// Checks that the root's shell starts, since every build is a shell script.
    pub fn try_shell(self) -> Result<()> {
        if self.is_host() {
            return Ok(());
        }
        let work = tempfile::tempdir()?;
        let mut command = self.command(Path::new("/bin/sh"), work.path(), &self.environment())?;
        let Err(error) = process::output(command.args(["-c", ":"]), &[]) else { return Ok(()) };
        Self::try_bubblewrap()?;
        Err(error.within("`/bin/sh` does not start in this root").blame_input().help(format!(
            "it needs a shell and glibc's loader, {}; `links` can lead to where its layers put them",
            CpuArch::NATIVE.loader
        )))
    }

    /// The work folder as a command sees it.
    pub fn work_path(self, work: &Path) -> PathBuf {
        if self.is_host() { work.into() } else { WORK_FOLDER.into() }
    }

    /// The file on this machine that a path inside the root leads to. Absolute links stay inside.
    pub fn real_path(self, inside: &Path) -> Option<PathBuf> {
        chroot::resolve(self.0, inside).ok().filter(|path| path.exists())
    }

    /// The command inherits none of our environment, so it can see no secret of ours.
    pub fn command(self, program: &Path, work: &Path, environment: &BTreeMap<String, String>) -> Result<Command> {
        self.command_in_work_folder(program, work, environment, Vec::new())
    }

    /// Like `command`. A root also gets the mounts that these arguments for bubblewrap give.
    pub fn command_in_work_folder(
        self,
        program: &Path,
        work: &Path,
        environment: &BTreeMap<String, String>,
        mut mounts: Vec<OsString>,
    ) -> Result<Command> {
        if !self.is_host() {
            mounts.extend(["--chdir".into(), WORK_FOLDER.into()]);
            return self.command_with_mounts(program, work, environment, &mounts);
        }
        let mut command = process::command_with_empty_env(program);
        command.envs(environment).current_dir(work);
        Ok(command)
    }

    /// Like `command`, with more arguments for bubblewrap, which is used for the host too. The host stays writable
    /// and keeps its network. `mounts` must end with `--chdir` and its folder.
    pub fn command_with_mounts(
        self,
        program: &Path,
        work: &Path,
        environment: &BTreeMap<String, String>,
        mounts: &[OsString],
    ) -> Result<Command> {
        let mut command = self.bubblewrap(work)?;
        command.args(mounts).args(["--remount-ro", "/"]).current_dir(work);
        // Passed as arguments, so that a root's LD_LIBRARY_PATH does not affect bubblewrap itself.
        command.args(environment.iter().flat_map(|(name, value)| ["--setenv", name, value])).arg("--").arg(program);
        Ok(command)
    }

    fn bubblewrap(self, work: &Path) -> Result<Command> {
        let mut command = process::command_with_empty_env(find_bubblewrap()?);
        if self.is_host() {
            command.args(["--unshare-pid", "--die-with-parent"]);
        } else {
            // bubblewrap does not wait for its own init process, so `time` would miss the build's CPU time.
            command.args(ISOLATION).arg("--as-pid-1");
        }
        // The top folders are mounted one by one, so that the root itself needs no mount point of ours.
        for entry in fs_err::read_dir(self.0)? {
            let (path, inside) = entry.map(|entry| (entry.path(), Path::new("/").join(entry.file_name())))?;
            match path.read_link() {
                _ if path.ends_with(ENVIRONMENT_FILE) => continue,
                _ if ["/dev", "/proc", "/tmp", WORK_FOLDER].iter().any(|ours| inside == Path::new(ours)) => continue,
                Ok(to) => command.arg("--symlink").arg(to).arg(inside),
                Err(_) if self.is_host() => command.arg("--bind-try").arg(path).arg(inside),
                Err(_) => command.arg("--ro-bind").arg(path).arg(inside),
            };
        }
        command.args(if self.is_host() { &["--bind", "/tmp", "/tmp"][..] } else { &["--tmpfs", "/tmp"] });
        command.args(["--dev", "/dev", "--proc", "/proc", "--bind"]).arg(work).arg(WORK_FOLDER);
        Ok(command)
    }
}
