//! `url`: an archive on the web.

use std::path::Path;

use crate::build::downloads::download_url;
use crate::build::source::provider::{Fetcher, SourceOrigin, SourceProvider, archive_id, public_url};
use crate::model::{Digest, Result};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};

pub struct UrlSource<'a> {
    pub url: &'a str,
    pub sha256: Digest,
}

impl SourceProvider for UrlSource<'_> {
    fn id(&self, _: &Task, _: &Cache, _: &StatCache<Digest>) -> Result<String> {
        Ok(archive_id(self.sha256))
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        fetcher.archive(task, self.sha256, into, &|to| download_url(self.url, self.sha256, to))
    }

    fn origin(&self, task: &Task) -> SourceOrigin {
        SourceOrigin { name: task.recipe.clone(), uri: public_url(self.url) }
    }
}
