//! `url`: an archive on the web.

use std::path::Path;

use crate::build::source::provider::{Fetcher, SourceOrigin, SourceProvider, archive_id, public_url};
use crate::model::{Digest, Error, Result};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};

pub struct UrlSource<'a> {
    pub url: &'a str,
    pub sha256: &'a Result<Digest>,
}

impl SourceProvider for UrlSource<'_> {
    fn id(&self, _: &Task, _: &Cache, _: &StatCache<Digest>) -> Result<String> {
        self.sha256.clone().map(archive_id)
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        let sha256 = self.sha256.clone()?;
        fetcher.archive(task, sha256, self.url, into, &|to| fetcher.downloads.download_url(self.url, Some(sha256), to))
    }

    fn unpinned(&self) -> Option<&Error> {
        self.sha256.as_ref().err()
    }

    fn find_pin(&self, _: &Task, fetcher: Fetcher<'_>) -> Result<Option<String>> {
        fetcher.downloads.find_checksum(&|to| fetcher.downloads.download_url(self.url, None, to)).map(Some)
    }

    fn check_pin(&self, task: &Task, fetcher: Fetcher<'_>) -> Result<()> {
        let download = |to: &Path| fetcher.downloads.download_url(self.url, None, to);
        fetcher.downloads.check(self.sha256.clone()?, &task.build.source.pin_span, &download)
    }

    fn origin(&self, task: &Task) -> SourceOrigin {
        SourceOrigin { name: task.recipe.clone(), uri: public_url(self.url) }
    }
}
