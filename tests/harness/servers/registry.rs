//! Debian's docker-registry on loopback.

use std::path::Path;
use std::process::{Child, Command};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tempfile::TempDir;

use super::ports::{reserve_ports, wait_for};
use crate::harness::files::{scratch, write};

const HTPASSWD: &str = "builder:$2b$04$abcdefghijklmnopqrstuu/LVz6MZlItEy42I2juLihZ66HnQx/cy\n";

/// Stops when it is dropped.
pub struct Registry {
    pub host: String,
    pub folder: TempDir,
    child: Child,
}

impl Registry {
    pub const LOGIN: &str = "builder:open sesame";

    /// Anyone may push to it.
    pub fn open() -> Self {
        Self::with(&[])
    }

    /// It asks for `LOGIN`.
    pub fn with_password() -> Self {
        Self::with(&[("REGISTRY_AUTH", "{htpasswd: {realm: test, path: htpasswd}}")])
    }

    /// Each variable overrides a part of its settings.
    pub fn with(variables: &[(&str, &str)]) -> Self {
        let (folder, host) = (scratch(), format!("127.0.0.1:{}", reserve_ports(1)));
        let settings = format!(
            "version: 0.1\nlog: {{level: error}}\nstorage: {{filesystem: {{rootdirectory: data}}}}\nhttp: {{addr: '{host}'}}\n"
        );
        write(folder.path().join("settings.yml"), settings);
        write(folder.path().join("htpasswd"), HTPASSWD);
        let log = |name: &str| std::fs::File::create(folder.path().join(name)).unwrap();
        let mut command = Command::new("docker-registry");
        command.args(["serve", "settings.yml"]).current_dir(folder.path()).envs(variables.iter().copied());
        let mut child = command.stdout(log("access.log")).stderr(log("error.log")).spawn().unwrap();
        wait_for(&mut child, &host, &folder.path().join("error.log"));
        Self { child, folder, host }
    }

    /// Writes the file that `podman login` would, with `USER:PASSWORD`.
    pub fn save_login(&self, auth_file: &Path, login: &str) {
        write(auth_file, json!({ "auths": { &self.host: { "auth": BASE64_STANDARD.encode(login) } } }).to_string());
    }

    /// `METHOD ADDRESS STATUS` of each request so far, from the registry's own log.
    pub fn requests(&self) -> Vec<String> {
        let request = |line: &str| {
            let words: Vec<&str> = line.split_once('"')?.1.split(' ').collect();
            Some(format!("{} {} {}", words[0], words[1], words[3]))
        };
        fs_err::read_to_string(self.folder.path().join("access.log")).unwrap().lines().filter_map(request).collect()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
