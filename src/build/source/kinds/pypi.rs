//! `pypi`: an sdist or a wheel, from the index that this machine's pip uses.

use std::path::Path;

use crate::build::source::package_index;
use crate::build::source::package_index::{FileKind, IndexPage};
use crate::build::source::provider::{Fetcher, HostProgram, SourceOrigin, SourceProvider, archive_id};
use crate::model::{Digest, Error, Result, purl};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};

pub struct PypiSource<'a> {
    pub package: &'a str,
    pub sha256: &'a Result<Digest>,
}

impl SourceProvider for PypiSource<'_> {
    fn id(&self, _: &Task, _: &Cache, _: &StatCache<Digest>) -> Result<String> {
        self.sha256.clone().map(archive_id)
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        let (sha256, span) = (self.sha256.clone()?, &task.build.source.pin_span);
        fetcher.archive(task, sha256, self.package, into, &|to| {
            IndexPage::of(self.package, fetcher.downloads)?.download(sha256, span, to, &to_paste)
        })
    }

    fn unpinned(&self) -> Option<&Error> {
        self.sha256.as_ref().err()
    }

    fn find_pin(&self, _: &Task, fetcher: Fetcher<'_>) -> Result<Option<String>> {
        to_paste(&IndexPage::of(self.package, fetcher.downloads)?).map(Some)
    }

    fn check_pin(&self, task: &Task, fetcher: Fetcher<'_>) -> Result<()> {
        IndexPage::of(self.package, fetcher.downloads)?
            .address_of(self.sha256.clone()?, &task.build.source.pin_span, &to_paste)
            .map(drop)
    }

    fn origin(&self, _: &Task) -> SourceOrigin {
        SourceOrigin { name: self.package.into(), uri: purl("pypi", self.package, &[]) }
    }

    fn host_program(&self) -> Option<HostProgram> {
        Some(package_index::PIP)
    }
}

/// The sdist comes first, since it has what a package ships beside the code.
fn to_paste(page: &IndexPage<'_>) -> Result<String> {
    let files = page.newest(None, [FileKind::Sdist, FileKind::Pure, FileKind::Fitting, FileKind::Other])?;
    Ok(package_index::offer(&files, |file| format!("sha256 = \"{}\"", file.sha256)))
}
