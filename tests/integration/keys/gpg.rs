//! The real gpg, with a home and an agent of its own.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Execute, Repo, Run, scratch, write};

pub struct Gpg {
    home: TempDir,
}

impl Gpg {
    pub fn new() -> Self {
        let home = scratch();
        fs_err::set_permissions(home.path(), PermissionsExt::from_mode(0o700)).unwrap();
        // The agent would otherwise take seconds over each passphrase, and remember it.
        write(home.path().join("gpg-agent.conf"), "s2k-count 65536\ndefault-cache-ttl 0\n");
        Self { home }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The words are split at spaces.
    #[track_caller]
    pub fn run(&self, passphrase: &str, words: &str) -> Run {
        let mut command = Command::new("gpg");
        command.args(["--batch", "--yes", "--pinentry-mode=loopback", "--passphrase", passphrase]);
        command.args(words.split_whitespace()).env("GNUPGHOME", self.home()).run().ok()
    }

    /// Returns the fingerprint. `kind` is the algorithm, the usage and the expiry.
    #[track_caller]
    pub fn generate(&self, passphrase: &str, options: &str, kind: &str) -> String {
        let run = self.run(passphrase, &format!("--status-fd 1 {options} --quick-generate-key gpg@example.org {kind}"));
        run.stdout.split_once("KEY_CREATED").unwrap().1.split_whitespace().nth(1).unwrap().into()
    }

    /// Writes `file` in the workspace.
    #[track_caller]
    pub fn export(&self, passphrase: &str, words: &str, repo: &Repo, file: &str) {
        self.run(passphrase, &format!("--output {} {words}", repo.path(file).display()));
    }

    /// rockpkg with this gpg, no `--key`, and no terminal.
    pub fn rockpkg(&self, repo: &Repo, words: &str) -> Command {
        let plain = repo.keyless();
        let mut command = Command::new("setsid");
        for (name, value) in plain.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.arg("--wait").arg(plain.get_program()).args(words.split_whitespace()).current_dir(repo.root());
        command.env("GNUPGHOME", self.home()).env_remove("GPG_TTY").env_remove("DISPLAY");
        command
    }
}

impl Drop for Gpg {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf").args(["--kill", "gpg-agent"]).env("GNUPGHOME", self.home()).output();
    }
}
