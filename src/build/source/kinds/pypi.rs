//! `pypi`: an sdist or a wheel, from the index that this machine's pip uses.

use std::path::Path;

use crate::build::downloads::download_url;
use crate::build::source::provider::{Fetcher, HostProgram, SourceOrigin, SourceProvider, archive_id};
use crate::model::{Digest, Error, Result, Span, limits, purl};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};
use crate::store::http;
use crate::sys::{credentials, process, read_limited};

/// No command of pip prints its built-in index, so its option parser is asked. This needs pip 19.3 or later.
const PRINT_INDEX_URL: &str = "from pip._internal.commands import create_command
print(create_command('download').parse_args([])[0].index_url)";

pub struct PypiSource<'a> {
    pub package: &'a str,
    pub sha256: Digest,
}

impl SourceProvider for PypiSource<'_> {
    fn id(&self, _: &Task, _: &Cache, _: &StatCache<Digest>) -> Result<String> {
        Ok(archive_id(self.sha256))
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        let url = || file_url(self.package, self.sha256, &task.build.source.pin_span);
        fetcher.archive(task, self.sha256, into, &|to| download_url(&url()?, self.sha256, to))
    }

    fn origin(&self, _: &Task) -> SourceOrigin {
        SourceOrigin { name: self.package.into(), uri: purl("pypi", self.package, &[]) }
    }

    fn host_program(&self) -> Option<HostProgram> {
        Some(HostProgram { name: "python3", package: "python3-pip" })
    }
}

/// Finds the file with this checksum in the index. `pip download` is no use here: it would
/// run an sdist's own code, and would take only wheels that fit this machine's Python.
fn file_url(package: &str, sha256: Digest, span: &Span) -> Result<String> {
    let index = pip_index()?;
    let project = package.split(['=', '<', '>', ' ']).next().unwrap_or(package).to_lowercase().replace(['_', '.'], "-");
    let address = format!("{}/{project}/", index.trim_end_matches('/'));
    let missing = || {
        Error::input(format!("the package index has no `{project}`"))
            .help("check the name with `pip index versions NAME`")
    };
    let (final_address, page) = http::get(&address)?.ok_or_else(missing)?;
    let page = String::from_utf8_lossy(&read_limited(page, &limits::INDEX)?).into_owned();
    let link = page.split(['"', '\'']).find(|text| text.ends_with(&format!("#sha256={sha256}")));
    link.and_then(|link| final_address.join(&link.replace("&amp;", "&")).ok()).map(String::from).ok_or_else(|| {
        Error::input(format!("no file of `{project}` has this checksum"))
            .at(span)
            .help("`pip download NAME==VERSION` and `sha256sum` give it")
    })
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
