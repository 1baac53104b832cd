//! The Python package index that this machine's pip uses.
//!
//! `pip download` is no use here: it would run an sdist's own code, and would take only wheels that fit this
//! machine's Python.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::provider::HostProgram;
use crate::build::downloads::Downloads;
use crate::model::{CpuArch, Digest, Error, Result, Span, limits, template, wording};
use crate::store::http;
use crate::sys::{credentials, process};

pub const PIP: HostProgram = HostProgram { name: "python3", package: "python3-pip" };

/// No command of pip prints its built-in index, so its option parser is asked. This needs pip 19.3 or later.
const PRINT_INDEX_URL: &str = "from pip._internal.commands import create_command
print(create_command('download').parse_args([])[0].index_url)";

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Sdist,
    /// A wheel for any Python.
    Pure,
    /// A wheel with compiled code for the Python that was asked about.
    Fitting,
    /// A wheel with compiled code for another Python.
    Other,
}

#[derive(Deserialize)]
pub struct IndexFile {
    pub name: String,
    pub version: String,
    pub kind: FileKind,
    pub sha256: Digest,
}

/// What `templates/build/python/newest.py` prints.
#[derive(Deserialize)]
struct Listing {
    newest: Vec<IndexFile>,
    /// The names of the files that do not meet the requirement, by checksum.
    other_versions: BTreeMap<String, String>,
}

/// The list of one project's files.
pub struct IndexPage<'a> {
    pub requirement: &'a str,
    downloads: Downloads<'a>,
    address: reqwest::Url,
    html: String,
}

/// A requirement's name as the index spells it.
pub fn project_of(requirement: &str) -> String {
    let name = requirement.split(['=', '<', '>', '~', '!', '[', ' ']).next().unwrap_or(requirement);
    name.to_lowercase().replace(['_', '.'], "-")
}

impl<'a> IndexPage<'a> {
    pub fn of(requirement: &'a str, downloads: Downloads<'a>) -> Result<Self> {
        let project = project_of(requirement);
        let missing = || {
            Error::input(format!("the package index has no `{project}`"))
                .help("check the name with `pip index versions NAME`")
        };
        let address = format!("{}/{project}/", pip_index()?.trim_end_matches('/'));
        let session = Arc::new(http::Session::new(&address, &downloads.retry.into())?);
        let (address, page) = http::read(&session, &session.address, &limits::INDEX)?.ok_or_else(missing)?;
        Ok(Self { requirement, downloads, address, html: String::from_utf8_lossy(&page).into() })
    }

    pub fn download(
        &self,
        sha256: Digest,
        span: &Span,
        to: &Path,
        to_paste: &dyn Fn(&Self) -> Result<String>,
    ) -> Result<()> {
        self.downloads.download_url(self.address_of(sha256, span, to_paste)?.as_str(), Some(sha256), to)
    }

    /// The file with this checksum. If there is none of the wanted version, `to_paste` gives the error's help.
    pub fn address_of(
        &self,
        sha256: Digest,
        span: &Span,
        to_paste: &dyn Fn(&Self) -> Result<String>,
    ) -> Result<reqwest::Url> {
        let refuse = |message: String| {
            Error::input(message).at(span).help(to_paste(self).unwrap_or_else(|error| error.to_string()))
        };
        let ending = format!("#sha256={sha256}");
        let link = self.html.split(['"', '\'']).find(|text| text.ends_with(&ending));
        let Some(url) = link.and_then(|link| self.address.join(&link.replace("&amp;", "&")).ok()) else {
            return Err(refuse(format!("no file of `{}` has this checksum", project_of(self.requirement))));
        };
        // A pip that is too old to read the page cannot tell the version either.
        let listing = self.requirement.contains(['=', '<', '>']).then(|| self.listing(None).ok()).flatten();
        match listing.and_then(|mut listing| listing.other_versions.remove(&sha256.to_string())) {
            Some(name) => Err(refuse(format!("this is the checksum of {name}, which is not `{}`", self.requirement))),
            None => Ok(url),
        }
    }

    fn listing(&self, python: Option<u8>) -> Result<Listing> {
        let mut command = credentials::with_none("python3");
        command.arg("-c").arg(&*String::from_utf8_lossy(template::source("build/python/newest.py")));
        // `-c` imports from the current folder.
        command.current_dir("/").args([self.requirement, CpuArch::NATIVE.machine]);
        let printed = process::output(command.args(python.map(|minor| minor.to_string())), self.html.as_bytes())?;
        Ok(serde_json::from_slice(&printed)?)
    }

    /// The files of the newest version that meets the requirement, in the order of `kinds`. There is at least one.
    /// `python` is a minor version, and defaults to this machine's.
    pub fn newest(&self, python: Option<u8>, kinds: [FileKind; 4]) -> Result<Vec<IndexFile>> {
        let mut files = self.listing(python)?.newest;
        files.sort_by_key(|file| kinds.iter().position(|kind| *kind == file.kind));
        match files.is_empty() {
            true => {
                Err(Error::input(format!("the package index has no file with a checksum for `{}`", self.requirement))
                    .help("`pip index versions NAME` lists the versions"))
            }
            false => Ok(files),
        }
    }
}

/// Help with a line to paste for the first file, and the checksums of the next few.
pub fn offer(files: &[IndexFile], line: impl Fn(&IndexFile) -> String) -> String {
    let describe = |(index, file): (usize, &IndexFile)| match index {
        0 => format!("if you trust {}, write:\n{}", file.name, line(file)),
        _ => format!("or take {}, whose checksum is {}", file.name, file.sha256),
    };
    wording::list(files.iter().take(8).enumerate().map(describe), "\n")
}

fn pip_index() -> Result<String> {
    let python = |arguments: &[&str]| {
        let printed = process::output(credentials::with_logins("python3").args(arguments), &[])?;
        Ok::<_, Error>(String::from_utf8_lossy(&printed).trim().to_owned())
    };
    let settings = python(&["-m", "pip", "config", "list"])?;
    let setting = |section| settings.lines().find_map(|line| line.strip_prefix(&format!("{section}.index-url=")));
    match [":env:", "download", "global"].into_iter().find_map(setting) {
        Some(url) => Ok(url.trim_matches('\'').into()),
        None => python(&["-c", PRINT_INDEX_URL])
            .map_err(|error| error.within("cannot tell which index pip uses").help("set PIP_INDEX_URL")),
    }
}
