//! A workspace whose tasks need one another, and commands that run in the background.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::s3::Bucket;
use crate::harness::{Run, Workspace, scratch, tree, wait_until, write};

/// `base`, and for each of two targets `solver`, which needs it. `base` runs `first` before its work.
pub fn layered(first: &str) -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx942"], &["debian12", "rhel9"]);
    let install = "mkdir -p \"$DESTDIR$PREFIX/share\"";
    let base = format!("{first}\n{install}\necho base >\"$DESTDIR$PREFIX/share/base.txt\"");
    workspace.local_recipe("base", &format!("system = \"script\"\nrun = '''\n{base}\n'''"));
    let solver = format!("{install}\ncp \"$NEEDS/share/base.txt\" \"$DESTDIR$PREFIX/share/solver-$GFX.txt\"");
    workspace.local_recipe(
        "solver",
        &format!("system = \"script\"\nper-target = true\nneeds = [\"base\"]\nrun = '''\n{solver}\n'''\n[audit]\nallow = [\"gpu-code\"]"),
    );
    // A checkout has no empty folders.
    workspace.file("recipes/base/README", "").file("recipes/solver/README", "");
    workspace
}

/// `layered`, with a test of `solver` that runs `last` after its check, and one that needs a GPU.
pub fn tested(last: &str) -> Workspace {
    let workspace = layered("");
    let check = format!("[[test]]\nrun = '''\ngrep base \"$PREFIX/share/solver-$GFX.txt\"\n{last}\n'''");
    workspace.append("recipes/solver.toml", &format!("{check}\n[[test]]\ngpu = true\nrun = \"exit 77\""));
    workspace
}

pub fn sharing(workspace: &Workspace, bucket: &Bucket, arguments: &[&str]) -> Command {
    let mut command = workspace.command();
    command.envs(bucket.environment()).args(["--cache", &bucket.location()]).args(arguments);
    command
}

pub fn below(bucket: &Bucket, folder: &str) -> Vec<String> {
    bucket.paths().into_iter().filter(|path| path.starts_with(folder)).collect()
}

/// Holds builds in mid-task until it is opened.
pub struct Gate(TempDir);

impl Gate {
    pub fn new() -> Self {
        Self(scratch())
    }

    pub fn script(&self) -> String {
        let folder = self.0.path().display();
        format!(
            "touch {folder}/reached-$GFX-$(basename \"$(dirname \"$HOME\")\")\nuntil [ -e {folder}/open ]; do sleep 0.1; done"
        )
    }

    /// A name for each work folder that a build has reached it in.
    pub fn reached(&self) -> Vec<String> {
        let name = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
        tree::find(self.0.path(), "reached-*").iter().map(name).collect()
    }

    pub fn open(&self) {
        write(self.0.path().join("open"), "");
    }
}

/// The limit only keeps a broken test from hanging.
pub struct Background(Option<Child>);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// Fails with what the command printed if it ends first.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        wait_until(what, || holds() || self.0.as_mut().unwrap().try_wait().unwrap().is_some());
        assert!(holds(), "it ended before {what}\n{}", Self(self.0.take()).finish());
    }

    pub fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
    }

    pub fn signal(self, signal: Signal) -> Run {
        self.send(signal);
        self.finish()
    }

    pub fn finish(mut self) -> Run {
        Run::new("rockpkg", self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = (child.kill(), child.wait());
        }
    }
}
