//! `path`: a folder or an archive on this machine.

use std::path::{Path, PathBuf};

use crate::build::scan::file_digest;
use crate::build::source::provider::{Fetcher, SourceOrigin, SourceProvider, archive_id, beside_recipe, unpack_source};
use crate::model::{Digest, Error, Result};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};
use crate::workspace::System;

pub struct PathSource<'a> {
    pub path: &'a Path,
}

impl SourceProvider for PathSource<'_> {
    fn id(&self, _: &Task, _: &Cache, stat_cache: &StatCache<Digest>) -> Result<String> {
        file_digest(self.path, stat_cache).map(archive_id)
    }

    fn fetch(&self, task: &Task, _: Fetcher<'_>, into: &Path) -> Result<()> {
        unpack_source(self.path, into).map_err(|error| error.at(&task.build.source.span))
    }

    fn origin(&self, task: &Task) -> SourceOrigin {
        SourceOrigin { name: beside_recipe(task, self.path), uri: None }
    }

    fn needs_network(&self) -> bool {
        false
    }

    fn local_folder(&self, task: &Task) -> Result<Option<PathBuf>> {
        let source = &task.build.source;
        let subdir = source.subdir.as_ref().filter(|_| is_packed_in_place(task) && self.path.is_dir());
        let (path, span) =
            subdir.map_or((self.path.into(), &source.span), |(subdir, span)| (self.path.join(subdir), span));
        let missing = |_| {
            Error::input(format!("{} does not exist", path.display())).at(span).help("paths are relative to the recipe")
        };
        Ok(Some(path.canonicalize().map_err(missing)?).filter(|real| real.is_dir()))
    }
}

/// Whether the task changes nothing, so that a local folder is packed without being copied.
pub fn is_packed_in_place(task: &Task) -> bool {
    let source = &task.build.source;
    task.build.system == System::Prebuilt && source.patches.is_empty() && source.unpack.is_none()
}
