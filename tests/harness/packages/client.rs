//! A throwaway machine with the real apt, dnf or zypper and every signature check on. See `rigs/clients.sh`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use walkdir::WalkDir;
use walkdir::os::unix::FileTypeExt;

use crate::harness::files::{copy_program, scratch, write};
use crate::harness::run::{Execute, Run};
use crate::harness::workspace::DISTROS;
use crate::harness::{tools, tree};

const RIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rigs/clients.sh");

/// What a client needs to run RHEL's own `update-alternatives`: the program, then its two folders.
const FOR_RHEL_ALTERNATIVES: [&str; 3] =
    ["/usr/sbin/update-alternatives", "/etc/alternatives", "/var/lib/alternatives"];

/// Where the clients keep their own state, and tests their scratch files.
const NOT_FROM_PACKAGES: [&str; 19] = [
    "/etc/apt",
    "/etc/dnf",
    "/etc/pki",
    "/etc/rpm",
    "/etc/yum.repos.d",
    "/etc/zypp",
    "/root",
    "/sys",
    "/tmp",
    "/usr/lib/sysimage",
    "/var/adm",
    "/var/cache",
    "/var/lib/YaST2",
    "/var/lib/apt",
    "/var/lib/dnf",
    "/var/lib/rpm",
    "/var/lib/zypp",
    "/var/log",
    "/var/tmp",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Apt,
    Dnf,
    Zypper,
}

impl Manager {
    pub const ALL: [Self; 3] = [Self::Apt, Self::Dnf, Self::Zypper];

    /// Its name for `require!`.
    pub fn program(self) -> &'static str {
        ["apt-get", "dnf", "zypper"][self as usize]
    }

    /// Its distro in `Workspace::new` and in the starter.
    pub fn distro(self) -> &'static str {
        DISTROS[self as usize]
    }

    /// The `update-alternatives` of its distro, for `require!`. SUSE ships Debian's.
    pub fn alternatives(self) -> String {
        match self {
            Self::Dnf => tools::unpacked("chkconfig-cos7-x86_64/x86_64-conda-linux-gnu/sysroot/usr/sbin/alternatives"),
            _ => "update-alternatives".into(),
        }
    }
}

pub struct Client {
    pub manager: Manager,
    program: &'static str,
    folder: TempDir,
    base: PathBuf,
    shares: RefCell<Vec<String>>,
}

impl Client {
    /// Over this machine's files, or over the tree that `TEST_CLIENT_BASE` names. It knows no repository.
    pub fn new(manager: Manager) -> Self {
        Self::over(manager, std::env::var_os("TEST_CLIENT_BASE").unwrap_or("/".into()).as_ref())
    }

    /// Over another tree, such as a bootstrapped Debian, whose own client is the one that runs.
    pub fn over(manager: Manager, base: &Path) -> Self {
        let client = Self {
            manager,
            program: manager.program(),
            folder: scratch(),
            base: base.into(),
            shares: RefCell::default(),
        };
        client.rig("new").arg(base).run().ok();
        if manager != Manager::Apt {
            client.provide(&[]);
        }
        if manager == Manager::Dnf && Path::new(&manager.alternatives()).exists() {
            client.use_rhel_alternatives();
        }
        client
    }

    /// dnf5 and the rpm that goes with it, over a small Debian forky that has no compiler.
    pub fn dnf5() -> Self {
        Self { program: "dnf5", ..Self::over(Manager::Dnf, tools::unpacked("forky").as_ref()) }
    }

    fn use_rhel_alternatives(&self) {
        let [program, links, state] = FOR_RHEL_ALTERNATIVES.map(|path| self.changed(path));
        for folder in [links, state] {
            fs_err::create_dir_all(folder).unwrap();
        }
        copy_program(self.manager.alternatives(), program);
    }

    fn rig(&self, action: &str) -> Command {
        let mut command = Command::new("bash");
        command.args([RIG, action]).arg(self.folder.path()).env("SHARES", self.shares.borrow().join("\n"));
        command
    }

    /// Lets rpm believe that the distro provides these too, beside a shell and the C and C++ runtimes.
    pub fn provide(&self, capabilities: &[&str]) {
        self.rig("provide").args(capabilities).run().ok();
    }

    /// Shows a folder of this machine inside, read-only and at the same path.
    pub fn share(&self, folder: &Path) {
        self.shares.borrow_mut().push(folder.to_str().unwrap().into());
    }

    /// Adds a channel for the manager's usual distro, and expects its index to load.
    #[track_caller]
    pub fn with(self, repository: &Path, channel: &str) -> Self {
        self.add(repository, channel, self.manager.distro()).ok();
        self
    }

    /// Does what the install page says: saves the ready file of `<publication>/<distro>`, trusts `key.asc`, and
    /// fetches the index. `publication` is a channel, or `snapshots/<name>`.
    #[track_caller]
    pub fn add(&self, repository: &Path, publication: &str, distro: &str) -> Run {
        self.share(repository);
        let file = tree::find_one(&repository.join(publication).join(distro), "*.{sources,repo}");
        self.add_file(file.file_name().unwrap().to_str().unwrap(), &fs_err::read_to_string(&file).unwrap());
        if self.manager != Manager::Apt {
            self.trust(&repository.join("key.asc"));
        }
        self.refresh()
    }

    /// Saves a `.sources` or `.repo` file where the manager looks for it.
    pub fn add_file(&self, name: &str, text: &str) {
        let folder = ["/etc/apt/sources.list.d", "/etc/yum.repos.d", "/etc/zypp/repos.d"][self.manager as usize];
        self.write(&format!("{folder}/{name}"), text);
    }

    /// Imports a public key into rpm's database.
    pub fn trust(&self, key: &Path) {
        self.write("/root/key.asc", fs_err::read(key).unwrap());
        self.run(&["rpm", "--import", "/root/key.asc"]).ok();
    }

    /// A command inside, with a clean environment. One at a time for each client.
    pub fn run(&self, words: &[&str]) -> Run {
        self.rig("run").args(words).run()
    }

    pub fn sh(&self, script: &str) -> Run {
        self.run(&["sh", "-ec", script])
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(self.changed(path), content);
    }

    /// Where a path that was written inside lies on this machine.
    pub fn changed(&self, path: &str) -> PathBuf {
        self.folder.path().join("upper").join(path.trim_start_matches('/'))
    }

    /// The package manager, told to ask nothing, and to take an index that fails to load as an error.
    pub fn manage(&self, words: &[&str]) -> Run {
        let flags: &[&str] = match self.manager {
            Manager::Apt => &["-y"],
            Manager::Dnf => &["-y", "--noplugins", "--releasever=9", "--setopt=*.skip_if_unavailable=0"],
            Manager::Zypper => &["--non-interactive"],
        };
        self.run(&[&[self.program], flags, words].concat())
    }

    fn manage_by(&self, verbs: [&[&str]; 3], names: &[&str]) -> Run {
        self.manage(&[verbs[self.manager as usize], names].concat())
    }

    pub fn refresh(&self) -> Run {
        self.manage_by([&["update", "--error-on=any"], &["makecache", "--refresh"], &["refresh"]], &[])
    }

    pub fn install(&self, names: &[&str]) -> Run {
        self.manage_by([&["install"]; 3], names)
    }

    pub fn reinstall(&self, names: &[&str]) -> Run {
        self.manage_by([&["reinstall"], &["reinstall"], &["install", "--force"]], names)
    }

    /// Removes these, and what was installed only for them.
    pub fn remove(&self, names: &[&str]) -> Run {
        self.manage_by([&["autoremove"], &["remove"], &["remove", "--clean-deps"]], names)
    }

    /// Fetches the indexes, and upgrades everything.
    #[track_caller]
    pub fn upgrade(&self) -> Run {
        // dnf is slow to start, and can do both in one run.
        if self.manager != Manager::Dnf {
            self.refresh().ok();
        }
        self.manage_by([&["full-upgrade"], &["upgrade", "--refresh"], &["update"]], &[])
    }

    /// The version and release of each installed package whose name starts so.
    pub fn installed(&self, start: &str) -> BTreeMap<String, String> {
        let query: &[&str] = match self.manager {
            Manager::Apt => &["dpkg-query", "-Wf", "${db:Status-Status} ${Package} ${Version}\n"],
            _ => &["rpm", "-qa", "--qf", "installed %{NAME} %{VERSION}-%{RELEASE}\n"],
        };
        let lines = self.run(query).ok().lines();
        let packages = lines.iter().filter_map(|line| line.strip_prefix("installed ")?.split_once(' '));
        packages
            .filter(|(name, _)| name.starts_with(start))
            .map(|(name, version)| (name.into(), version.into()))
            .collect()
    }

    /// Every path that the base does not have, outside the clients' own state. Alternatives count.
    pub fn left_behind(&self) -> Vec<String> {
        let (upper, shares) = (self.changed("/"), self.shares.borrow());
        let is_state = |path: &Path| {
            NOT_FROM_PACKAGES.iter().any(|folder| path.starts_with(folder))
                || path.starts_with("/var/lib/dpkg") && !path.starts_with("/var/lib/dpkg/alternatives")
                || FOR_RHEL_ALTERNATIVES.iter().any(|own| path == Path::new(own))
                || shares.iter().any(|share| Path::new(share).starts_with(path))
        };
        let entries = WalkDir::new(&upper).sort_by_file_name().into_iter().map(Result::unwrap);
        // An overlay marks what was deleted with a device.
        let present = entries.filter(|entry| !entry.file_type().is_char_device());
        present
            .map(|entry| entry.path().strip_prefix(&upper).unwrap().to_owned())
            .filter(|path| self.base.join(path).symlink_metadata().is_err())
            .map(|path| Path::new("/").join(path))
            .filter(|path| !is_state(path))
            .map(|path| path.display().to_string())
            .collect()
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.installed("amdrocm"), BTreeMap::new(), "{:?} kept packages", self.manager);
        assert_eq!(self.left_behind(), Vec::<String>::new(), "{:?} left files", self.manager);
    }
}

/// Makes a function of a `Manager` into three tests: `<name>::apt`, `<name>::dnf` and `<name>::zypper`.
macro_rules! with_each_manager {
    ($($name:ident),+ $(,)?) => {
        $($crate::harness::with_each_manager!($name: apt Apt, dnf Dnf, zypper Zypper);)+
    };
    ($name:ident: $($test:ident $manager:ident),+) => {
        mod $name {
            $(#[test]
            fn $test() {
                let manager = $crate::harness::Manager::$manager;
                $crate::harness::require!("root", manager.program());
                if manager != $crate::harness::Manager::Apt {
                    $crate::harness::require!("rpm", "rpmbuild");
                }
                super::$name(manager);
            })+
        }
    };
}
pub(crate) use with_each_manager;

/// Likewise with apt and dnf, for what dpkg and rpm decide alone.
macro_rules! with_each_format {
    ($($name:ident),+ $(,)?) => {
        $($crate::harness::with_each_manager!($name: apt Apt, dnf Dnf);)+
    };
}
pub(crate) use with_each_format;
