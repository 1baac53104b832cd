//! `path`: a copy of a folder on this machine.

use std::path::Path;

use crate::build::root::in_place::VOLATILE;
use crate::build::root::provider::{LayerContext, LayerProvider, missing_path, short_name};
use crate::build::scan::scan_cached;
use crate::build::source_date::source_time;
use crate::build::write_tree::write_files;
use crate::model::{Digest, Error, FileList, Result};
use crate::store::cache::{Cache, StatCache};
use crate::workspace::Layer;

pub struct PathLayer<'a>(pub &'a Path);

impl LayerProvider for PathLayer<'_> {
    fn label(&self) -> String {
        format!("path {}", short_name(self.0))
    }

    fn id(&self, layer: &Layer, cache: &Cache, _: &StatCache<Digest>) -> Result<Digest> {
        let files = self.scan(layer, cache)?;
        let rows = files.iter().map(|entry| (&entry.path, entry.mode & 0o100, entry.identity().1, entry.link_target()));
        Ok(Digest::of_value(&("path", rows.collect::<Vec<_>>())))
    }

    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()> {
        // The layer's id does not tell hard links from copies.
        let files = FileList::new(self.scan(layer, context.cache)?.iter().map(|entry| entry.clone().unlinked()))?;
        write_files(&files, &FileList::default(), into, Some(source_time()), context.cache)
    }

    fn unusable_path(&self, _: &Layer) -> Option<(&Path, Error)> {
        let error = match self.0.try_exists().ok()? {
            false => missing_path(),
            true if self.0.is_dir() => return None,
            true => Error::input("not a folder").help("name an archive with `tarball` instead of `path`"),
        };
        Some((self.0, error))
    }
}

impl PathLayer<'_> {
    /// The folder may be a running system, so devices and the content of folders such as /proc are skipped.
    fn scan(&self, layer: &Layer, cache: &Cache) -> Result<FileList> {
        let folder = fs_err::canonicalize(self.0)?;
        let volatile = VOLATILE.map(|name| folder.join(name));
        let skip = |path: &Path| {
            path.ends_with(".git")
                || path.ends_with(".rockpkg")
                || layer.into.is_empty() && volatile.iter().any(|top| path.parent() == Some(top))
                || path.symlink_metadata().is_ok_and(|found| !(found.is_file() || found.is_dir() || found.is_symlink()))
        };
        scan_cached(&folder, cache, &skip, None)
    }
}
