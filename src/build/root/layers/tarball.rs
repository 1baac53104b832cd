//! `tarball`: an archive on this machine or on the web.

use std::path::Path;

use crate::archive::unpack_root;
use crate::build::root::provider::{LayerContext, LayerProvider, missing_path, short_name};
use crate::build::scan::file_digest;
use crate::model::{Context, Digest, Error, Result};
use crate::store::cache::{Cache, StatCache};
use crate::store::http;
use crate::workspace::Layer;

pub struct TarballLayer<'a>(pub &'a Path);

impl LayerProvider for TarballLayer<'_> {
    fn label(&self) -> String {
        format!("tarball {}", short_name(self.0))
    }

    fn id(&self, _: &Layer, _: &Cache, stat_cache: &StatCache<Digest>) -> Result<Digest> {
        file_digest(self.0, stat_cache)
    }

    fn unpack(&self, _: &Layer, _: &LayerContext<'_>, into: &Path) -> Result<()> {
        unpack_tarball(self.0, into).context(|| self.0.display())
    }

    fn unusable_path(&self, _: &Layer) -> Option<(&Path, Error)> {
        let error = match self.0.try_exists().ok()? {
            false => missing_path(),
            true if self.0.is_dir() => {
                Error::input("not an archive").help("name a folder with `path` instead of `tarball`")
            }
            true => return None,
        };
        Some((self.0, error))
    }
}

pub struct DownloadLayer<'a> {
    pub url: &'a str,
    pub sha256: &'a Result<Digest>,
}

impl LayerProvider for DownloadLayer<'_> {
    fn label(&self) -> String {
        format!("tarball {}", http::shown(self.url))
    }

    fn id(&self, _: &Layer, _: &Cache, _: &StatCache<Digest>) -> Result<Digest> {
        self.sha256.clone()
    }

    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()> {
        let sha256 = self.sha256.clone()?;
        let download = |to: &Path| context.downloads.download_url(self.url, Some(sha256), to);
        let archive = context.downloads.get(sha256, self.url, &layer.span, &download)?;
        unpack_tarball(&archive, into).context(|| http::shown(self.url))
    }
}

fn unpack_tarball(archive: &Path, into: &Path) -> Result<()> {
    unpack_root(archive, into)?;
    match fs_err::read_dir(into)?.next() {
        Some(_) => Ok(()),
        None => Err(Error::input("it holds no files").help("download or pack it again, or remove this layer")),
    }
}
