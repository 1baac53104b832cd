//! The trait that each kind of source implements, and what several kinds share.

use std::path::{Path, PathBuf};

use crate::archive::unpack;
use crate::build::downloads::Downloads;
use crate::build::log::Log;
use crate::model::{Context, Digest, Error, Result};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};
use crate::store::http;
use crate::sys::atomic;

pub trait SourceProvider {
    /// Stands for the content in the cache key, as `SCHEME:DIGEST`. It must not use the network.
    fn id(&self, task: &Task, cache: &Cache, stat_cache: &StatCache<Digest>) -> Result<String>;

    /// Creates the folder `into` with the source in it.
    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()>;

    /// How provenance names it. The result holds no path of this machine and no password.
    fn origin(&self, task: &Task) -> SourceOrigin;

    /// The error that its checksum or commit is missing or malformed.
    fn unpinned(&self) -> Option<&Error> {
        None
    }

    /// Looks up what `unpinned` misses, and returns help with the line to paste.
    fn find_pin(&self, _task: &Task, _fetcher: Fetcher<'_>) -> Result<Option<String>> {
        Ok(None)
    }

    /// Makes sure that its checksum is that of the file that it names, whatever the cache holds.
    fn check_pin(&self, _task: &Task, _fetcher: Fetcher<'_>) -> Result<()> {
        Ok(())
    }

    /// in-toto's name for the digest in its id, unless the scheme is `sha256`.
    fn digest_algorithm(&self) -> &'static str {
        "rockpkgTree"
    }

    fn needs_network(&self) -> bool {
        true
    }

    /// What `doctor` looks for.
    fn host_program(&self) -> Option<HostProgram> {
        None
    }

    /// A folder that is the source as it is. Its file list then replaces `id` and `fetch`.
    fn local_folder(&self, _task: &Task) -> Result<Option<PathBuf>> {
        Ok(None)
    }
}

pub struct SourceOrigin {
    pub name: String,
    /// An address or a package URL.
    pub uri: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HostProgram {
    pub name: &'static str,
    /// The distro package that installs it.
    pub package: &'static str,
}

/// What fetching works with.
#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub downloads: Downloads<'a>,
    pub log: &'a Log,
}

impl Fetcher<'_> {
    /// Unpacks the archive with this checksum. `download` writes it if the cache lacks it.
    pub fn archive(
        self,
        task: &Task,
        sha256: Digest,
        origin: &str,
        into: &Path,
        download: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<()> {
        let source = &task.build.source;
        let archive = self.downloads.get(sha256, origin, &source.pin_span, download);
        archive.and_then(|archive| unpack_source(&archive, into)).map_err(|error| error.at(&source.span))
    }
}

pub fn archive_id(sha256: Digest) -> String {
    format!("sha256:{sha256}")
}

/// Unpacks an archive. A single folder at its top is stripped, unless it is one such as `bin` or `lib`.
pub fn unpack_source(archive: &Path, into: &Path) -> Result<()> {
    const PART_OF_A_PREFIX: [&str; 10] =
        ["bin", "etc", "include", "lib", "lib64", "libexec", "opt", "sbin", "share", "usr"];
    let whole = into.with_extension("unpacked");
    unpack(archive, &whole).context(|| "cannot unpack the source")?;
    let top = fs_err::read_dir(&whole)?.collect::<Result<Vec<_>, _>>()?;
    let wrapper = match &top[..] {
        [only] if only.file_type()?.is_dir() && !PART_OF_A_PREFIX.iter().any(|name| only.file_name() == *name) => {
            only.path()
        }
        _ => whole.clone(),
    };
    fs_err::rename(wrapper, into)?;
    atomic::remove_tree(&whole)
}

/// The path from the recipe's folder, or only the file name if it lies elsewhere.
pub fn beside_recipe(task: &Task, path: &Path) -> String {
    let relative = path.strip_prefix(atomic::parent(&task.recipe_path)).ok();
    let name = relative.or(path.file_name().map(Path::new)).filter(|name| !name.as_os_str().is_empty());
    name.unwrap_or(Path::new(".")).display().to_string()
}

/// Drops the user and the query, which may hold tokens.
pub fn public_url(url: &str) -> Option<String> {
    let mut url = reqwest::Url::parse(&http::shown(url)).ok().filter(|url| url.has_host())?;
    url.set_query(None);
    Some(url.into())
}
