//! Shares ccache's entries through a bucket, since a build in a root has no network.
//!
//! `compiled/<task>` is a tar archive of the entries that the task's last build used. `compiled/<recipe>@<root>` is
//! that of any one target, for the others to start from.

use std::io::{self, Seek};
use std::path::Path;
use std::time::SystemTime;

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use crate::archive::unpack;
use crate::model::Result;
use crate::store::cache::Cache;

/// Returns whether the bucket has that archive.
pub fn download(cache: &Cache, name: &str, store: &Path) -> bool {
    let (path, accept) = (format!("compiled/{name}"), |archive: NamedTempFile| unpack(archive.path(), store));
    cache.bucket.as_ref().is_some_and(|bucket| bucket.try_download(&path, &cache.path("tmp"), accept))
}

/// ccache sets an entry's time when it uses it.
pub fn upload(cache: &Cache, name: &str, store: &Path, used_since: SystemTime) {
    let pack = || -> Result<_> {
        let mut tar = tar::Builder::new(io::BufWriter::new(cache.temporary()?));
        tar.mode(tar::HeaderMode::Deterministic);
        tar.follow_symlinks(false);
        for entry in WalkDir::new(store).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let (file, name) =
                (fs_err::symlink_metadata(entry.path())?, entry.path().strip_prefix(store).unwrap_or(entry.path()));
            let is_entry = entry.depth() > 1 && entry.file_name().len() > "CACHEDIR.TAG".len();
            if is_entry && file.modified()? >= used_since {
                tar.append_path_with_name(entry.path(), name)?;
            }
        }
        let mut archive = tar.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
        archive.rewind()?;
        Ok(archive)
    };
    cache.bucket.iter().for_each(|bucket| bucket.try_upload(&format!("compiled/{name}"), pack));
}
