//! `debian`: the upstream tarball of a Debian source package.

use std::path::Path;

use crate::build::apt;
use crate::build::apt::Apt;
use crate::build::source::provider::{Fetcher, HostProgram, SourceOrigin, SourceProvider, archive_id};
use crate::model::{Digest, Error, Result, purl};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};

pub struct DebianSource<'a> {
    pub package: &'a str,
    pub suite: Option<&'a String>,
    pub sha256: &'a Result<Digest>,
}

impl SourceProvider for DebianSource<'_> {
    fn id(&self, _: &Task, _: &Cache, _: &StatCache<Digest>) -> Result<String> {
        self.sha256.clone().map(archive_id)
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        fetcher.archive(task, self.sha256.clone()?, self.package, into, &|to| self.download(task, fetcher, to))
    }

    fn unpinned(&self) -> Option<&Error> {
        self.sha256.as_ref().err()
    }

    fn find_pin(&self, task: &Task, fetcher: Fetcher<'_>) -> Result<Option<String>> {
        fetcher.downloads.find_checksum(&|to| self.download(task, fetcher, to)).map(Some)
    }

    fn check_pin(&self, task: &Task, fetcher: Fetcher<'_>) -> Result<()> {
        let download = |to: &Path| self.download(task, fetcher, to);
        fetcher.downloads.check(self.sha256.clone()?, &task.build.source.pin_span, &download)
    }

    fn origin(&self, _: &Task) -> SourceOrigin {
        SourceOrigin { name: self.package.into(), uri: purl("deb/debian", self.package, &[("arch", "source")]) }
    }

    fn host_program(&self) -> Option<HostProgram> {
        Some(HostProgram { name: "apt-get", package: "apt" })
    }
}

impl DebianSource<'_> {
    /// Takes the tarball with the right checksum. If none has it, the largest one is taken, for the error to name.
    fn download(&self, task: &Task, fetcher: Fetcher<'_>, to: &Path) -> Result<()> {
        let package = self.package;
        let unknown = || Error::job("this machine's apt names no Debian suite").help("add `suite` under [source]");
        let suite = self.suite.or(task.root.debian_suite()).cloned();
        let suite = suite.or_else(|| apt::debian_source_field("CODENAME")).ok_or_else(unknown)?;
        let source = format!("deb-src {}", apt::debian_source(&suite, true)?);
        let apt = Apt::update(&[source], &format!("Debian {suite}"), fetcher.downloads.cache, fetcher.log)?;
        let arguments = ["source", "--only-source", "--tar-only", "--download-only", package].map(String::from);
        let mut tarballs = Vec::new();
        for path in apt.download(&arguments, &format!("downloading the source package `{package}`"))? {
            let (digest, size) = Digest::of_reader(fs_err::File::open(&path)?)?;
            tarballs.push((self.sha256.as_ref().is_ok_and(|wanted| *wanted == digest), size, path));
        }
        let (_, _, best) =
            tarballs.into_iter().max().ok_or_else(|| Error::job(format!("`{package}` has no upstream tarball")))?;
        Ok(fs_err::rename(best, to)?)
    }
}
