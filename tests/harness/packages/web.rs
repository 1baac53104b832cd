//! A repository as curl and the package managers see it over HTTP.

use std::collections::BTreeMap;
use std::process::Command;

use super::client::{Client, Manager};
use crate::harness::files::scratch;
use crate::harness::run::Execute;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.status, 200, "{self:?}");
        String::from_utf8(self.body).unwrap()
    }
}

/// The address goes out as it is written, `..` and all. The options are curl's.
#[track_caller]
pub fn fetch(url: &str, options: &[&str]) -> Answer {
    let (folder, mut curl) = (scratch(), Command::new("curl"));
    let body = folder.path().join("body");
    curl.args(["-q", "-sS", "--noproxy", "*", "--path-as-is", "-D", "-", "-o"]).arg(&body).args(options);
    let lines = curl.arg(url).run().ok().lines();
    let header = |line: &String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    Answer {
        status: lines[0].split(' ').nth(1).unwrap().parse().unwrap(),
        headers: lines.iter().filter_map(header).collect(),
        body: fs_err::read(body).unwrap_or_default(),
    }
}

/// A client of `stable` that was set up from the address alone. `name` is the repository's.
#[track_caller]
pub fn client(manager: Manager, url: &str, name: &str) -> Client {
    let client = Client::new(manager);
    let file = format!("{name}-stable.{}", if manager == Manager::Apt { "sources" } else { "repo" });
    let text = fetch(&format!("{url}/stable/{}/{file}", manager.distro()), &[]).text();
    assert!(text.contains(url) && !text.contains("file:"), "it does not lead to {url}:\n{text}");
    client.add_file(&file, &text);
    if manager != Manager::Apt {
        client.write("/root/key.asc", fetch(&format!("{url}/key.asc"), &[]).text());
        client.run(&["rpm", "--import", "/root/key.asc"]).ok();
    }
    client.refresh().ok();
    client
}
