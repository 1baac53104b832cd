//! A repository's folder behind `rockpkg serve`, or behind nginx with the manual's settings.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::ports::{reserve_ports, wait_for};
use crate::harness::files::{checkout, scratch, write};
use crate::harness::run::rockpkg;
use crate::harness::tools;

/// Stops when it is dropped.
pub struct Serving {
    pub process: Child,
    pub url: String,
    _settings: Option<TempDir>,
}

impl Serving {
    pub fn start(folder: &Path) -> Self {
        Self::on_port(folder, reserve_ports(1))
    }

    pub fn on_port(folder: &Path, port: u16) -> Self {
        Self::spawn(rockpkg().args(["serve", "--port", &port.to_string(), "--out"]).arg(folder).stderr(Stdio::null()))
    }

    /// Runs a command that becomes `rockpkg serve`.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim_end().trim_end_matches('/').rsplit(' ').next().unwrap().into();
        Self { url, process, _settings: None }
    }

    /// Needs `tools::nginx()`.
    pub fn nginx(folder: &Path) -> Self {
        Self::nginx_on_port(folder, reserve_ports(1))
    }

    pub fn nginx_on_port(folder: &Path, port: u16) -> Self {
        let address = format!("127.0.0.1:{port}");
        let manual = fs_err::read_to_string(checkout("docs/serving.md")).unwrap();
        let snippet = manual.split("```nginx\n").nth(1).unwrap().split("```").next().unwrap();
        assert!(
            snippet.contains("listen 80;") && snippet.matches("listen ").count() == 1,
            "only loopback may be bound"
        );
        let snippet =
            snippet.replace("listen 80;", &format!("listen {address};")).replace("/srv/rocm", folder.to_str().unwrap());
        Self::nginx_with(&snippet, &address)
    }

    /// `snippet` has the `server` blocks, of which one listens at `address`.
    pub fn nginx_with(snippet: &str, address: &str) -> Self {
        let settings = scratch();
        let folders =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
        let head = "daemon off; master_process off; pid nginx.pid; events {}";
        write(settings.path().join("nginx.conf"), format!("{head}\nhttp {{ access_log off; {folders}\n{snippet}}}"));

        let mut command = Command::new(tools::nginx());
        let mut process =
            command.args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(settings.path()).spawn().unwrap();
        wait_for(&mut process, address, &settings.path().join("error.log"));
        Self { process, url: format!("http://{address}"), _settings: Some(settings) }
    }

    /// With its port, as the name of an image starts.
    pub fn host(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
