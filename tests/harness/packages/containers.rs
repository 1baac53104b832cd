//! podman, skopeo and Apptainer, with settings and storage of their own.
//!
//! ```ignore
//! require!("root", "podman", "bwrap");
//! let (serving, containers) = (Serving::start(&workspace.out()), Containers::new());
//! let name = format!("{}/stable/sdk:7.14-gfx942", serving.host());
//! containers.pull(&name).ok();
//! containers.run(&name, &["kernel-report"]).ok();
//! ```

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::files::{scratch, write};
use crate::harness::run::{Execute, Run};
use crate::harness::tools;

/// As root, these tools have fixed paths for their settings, caches and locks.
const ENTER: &str = r#"for folder in etc/containers var/lib run dev/shm; do mount -n --bind "$1/$folder" "/$folder"; done
shift; exec "$@""#;

/// Needs root. Its policy accepts any image until `set_policy` is called.
pub struct Containers {
    folder: TempDir,
}

impl Containers {
    pub fn new() -> Self {
        let containers = Self { folder: scratch() };
        for folder in ["var/lib", "run", "dev/shm", "home", "tmp"] {
            fs_err::create_dir_all(containers.path(folder)).unwrap();
        }
        let storage =
            "[storage]\ndriver = 'vfs'\ngraphroot = '/var/lib/containers/storage'\nrunroot = '/run/containers'\n";
        write(containers.path("etc/containers/storage.conf"), storage);
        let engine = "[engine]\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\n";
        write(containers.path("etc/containers/containers.conf"), engine);
        write(containers.path("etc/containers/registries.conf"), "");
        containers.set_policy(&json!({ "default": [{ "type": "insecureAcceptAnything" }] }));
        containers
    }

    /// Its `etc/containers` is the clients' `/etc/containers`, and they start in its `home`.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn set_policy(&self, policy: &Value) {
        write(self.path("etc/containers/policy.json"), policy.to_string());
    }

    /// Any program, with the three clients on its `PATH` and nothing else of the caller's environment.
    pub fn command(&self, program: &str) -> Command {
        let path = format!("/usr/sbin:/usr/bin:/sbin:/bin:{}", tools::unpacked("apptainer/bin"));
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-ec", ENTER, "sh"]).arg(self.folder.path()).arg(program);
        command.env_clear().env("PATH", path).env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.env("APPTAINER_CONFIGDIR", self.path("home/.apptainer"));
        command.env("APPTAINER_CACHEDIR", self.path("home/.apptainer")).current_dir(self.path("home"));
        command
    }

    pub fn podman(&self) -> Command {
        self.command("podman")
    }

    pub fn skopeo(&self) -> Command {
        self.command("skopeo")
    }

    /// Needs `tools::apptainer()`.
    pub fn apptainer(&self) -> Command {
        self.command(&tools::apptainer())
    }

    /// With podman, over plain HTTP.
    pub fn pull(&self, name: &str) -> Run {
        self.podman().args(["pull", "--quiet", "--tls-verify=false", name]).run()
    }

    /// Runs a program of a pulled image, with the image's environment. bwrap stands in for `podman run`, which needs
    /// cgroups of its own.
    #[track_caller]
    pub fn run(&self, name: &str, arguments: &[&str]) -> Run {
        let root = self.podman().args(["image", "mount", name]).run().ok().stdout;
        let described = self.podman().args(["image", "inspect", name]).run().ok().json();
        let mut bwrap = self.command("bwrap");
        bwrap.args(["--bind", root.trim(), "/", "--dev", "/dev", "--proc", "/proc", "--unshare-net", "--clearenv"]);
        for variable in described[0]["Config"]["Env"].as_array().into_iter().flatten() {
            let (name, value) = variable.as_str().unwrap().split_once('=').unwrap();
            bwrap.args(["--setenv", name, value]);
        }
        bwrap.args(["--chdir", "/", "--"]).args(arguments).run()
    }
}
