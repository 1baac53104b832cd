//! A folder to serve, a client that sends exactly what it is given, and the metrics.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::harness::{Serving, Workspace, binary, sh};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
/// More than the buffers between the server and a client hold.
pub const LARGE: u64 = 64 << 20;

/// A copy of another tool's repository, with the files `small` and `large`.
pub fn site() -> Workspace {
    let site = Workspace::empty();
    site.file("repo-out/.mirror.json", "{}").file("repo-out/small", "hello");
    fs_err::File::create(site.out().join("large")).unwrap().set_len(LARGE).unwrap();
    site
}

/// `rockpkg serve` in the site's folder, behind a program such as `prlimit`, or none.
pub fn serve_command(site: &Workspace, wrapper: &str, flags: &str) -> Command {
    let mut command = sh(&format!(r#"exec {wrapper} "$1" serve --port 0 --out repo-out {flags}"#));
    command.arg(binary()).current_dir(site.root()).stdin(Stdio::null());
    command
}

pub fn serve(site: &Workspace, wrapper: &str, flags: &str) -> Serving {
    Serving::spawn(&mut serve_command(site, wrapper, flags))
}

pub struct Connection(pub BufReader<TcpStream>);

impl Connection {
    pub fn to(serving: &Serving) -> Self {
        let stream = TcpStream::connect(serving.host()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn ask(&mut self, path: &str) -> &mut Self {
        self.send(format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n"))
    }

    /// The status, and the length of the body.
    pub fn head(&mut self) -> (u16, u64) {
        let head = Vec::from_iter(self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), length.unwrap().parse().unwrap())
    }

    pub fn answer(&mut self) -> (u16, String) {
        let (status, length) = self.head();
        (status, std::io::read_to_string(self.0.by_ref().take(length)).unwrap())
    }

    /// Reads and drops at most so many bytes, and returns how many came before the server hung up.
    pub fn skip(&mut self, most: u64) -> u64 {
        std::io::copy(&mut self.0.by_ref().take(most), &mut std::io::sink()).unwrap()
    }
}

pub fn get(serving: &Serving, path: &str) -> (u16, String) {
    Connection::to(serving).ask(path).answer()
}

/// By name and labels, without `rockpkg_`.
pub fn metrics(serving: &Serving) -> BTreeMap<String, f64> {
    let (_, text) = get(serving, "/metrics");
    let samples = text.lines().filter_map(|line| line.strip_prefix("rockpkg_")?.rsplit_once(' '));
    samples.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
}
