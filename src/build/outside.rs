//! Work folders outside the cache, for builds on the host.
//!
//! Many tools take settings from every folder above the one that they run in, and cargo cannot be told not to.
//! So where the cache has such a folder above it, a build runs in a private folder of the machine's temporary
//! storage. `work/<name>` in the cache is then a link to it, and the folder lasts as long as that link.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, StatVfsMountFlags};

use crate::model::{Digest, Result};
use crate::sys::{Lock, atomic};
use crate::workspace::MATRIX_FILE;

const LEAD: &str = "rockpkg-work-";
/// Holds the path of the link. It is locked while a build runs.
const MARK: &str = ".rockpkg-work";

/// What version control and build tools look for in the folders above them.
const SEARCHED_FOR: [&str; 19] = [
    MATRIX_FILE,
    ".git",
    ".hg",
    ".svn",
    "Cargo.toml",
    ".cargo/config",
    ".cargo/config.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "CMakeLists.txt",
    ".clang-format",
    ".clang-tidy",
    "go.mod",
    "go.work",
    "node_modules",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    ".python-version",
];

/// The nearest file that a build below this folder would wrongly take for its own.
pub fn found_above(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().flat_map(|above| SEARCHED_FOR.map(|name| above.join(name))).find(|path| path.exists())
}

/// Few build scripts survive a space in their folder's path.
pub fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)))
}

/// The temporary folders that a build can run in, best first: the user's choice, then by the size of the disk.
pub fn bases() -> Vec<PathBuf> {
    let size = |folder: &PathBuf| {
        let disk = rustix::fs::statvfs(folder).ok().filter(|disk| !disk.f_flag.contains(StatVfsMountFlags::NOEXEC))?;
        rustix::fs::access(folder, Access::WRITE_OK).ok().map(|()| disk.f_blocks.saturating_mul(disk.f_frsize))
    };
    let mut usual = ["/var/tmp", "/tmp"].map(PathBuf::from);
    usual.sort_by_key(|folder| std::cmp::Reverse(size(folder)));
    let chosen = Some(std::env::temp_dir()).filter(|folder| folder != Path::new("/tmp"));
    let all = chosen.into_iter().chain(usual).filter_map(|folder| folder.canonicalize().ok());
    all.filter(|folder| is_plain(folder) && size(folder).is_some()).collect()
}

/// A private folder that holds one work folder.
pub struct Outside {
    link: PathBuf,
    pub work: PathBuf,
    _in_use: Lock,
}

impl Outside {
    /// `link` is the work folder's place in the cache, where nothing may be yet.
    pub fn make(base: &Path, link: &Path) -> Result<Self> {
        remove_abandoned(base);
        // The same path each time, since some tools write it into what they build.
        let mut folder = base.join(format!("{LEAD}{}", Digest::of(link.as_os_str().as_bytes()).short()));
        let create = |folder: &Path| std::fs::DirBuilder::new().mode(0o700).create(folder);
        if create(&folder).is_err() {
            folder = tempfile::Builder::new()
                .prefix(LEAD)
                .make_in(base, create)?
                .into_temp_path()
                .keep()
                .map_err(|failure| failure.error)?;
        }
        let in_use = Lock::exclusive(&folder.join(MARK), || {})?;
        fs_err::write(folder.join(MARK), link.as_os_str().as_bytes())?;
        let work = folder.join(link.file_name().unwrap_or_default());
        fs_err::create_dir(&work)?;
        fs_err::os::unix::fs::symlink(&work, link)?;
        Ok(Self { link: link.into(), work, _in_use: in_use })
    }

    pub fn remove(self) -> Result<()> {
        atomic::remove_tree(&self.link)?;
        remove(atomic::parent(&self.work), &self.link)
    }
}

/// The mark goes last, so that a folder that is half removed is still known as ours.
fn remove(folder: &Path, link: &Path) -> Result<()> {
    atomic::remove_tree(&folder.join(link.file_name().unwrap_or(MARK.as_ref())))?;
    atomic::remove_tree(folder)
}

/// The link that a folder was made for, if this user's rockpkg made it.
fn link_of(folder: &Path) -> Option<PathBuf> {
    let found = folder.symlink_metadata().ok()?;
    let is_ours = found.is_dir()
        && found.uid() == rustix::process::geteuid().as_raw()
        && folder.file_name()?.as_bytes().starts_with(LEAD.as_bytes());
    let link = is_ours.then(|| std::fs::read(folder.join(MARK)).ok())??;
    (!link.is_empty()).then(|| std::ffi::OsStr::from_bytes(&link).into())
}

/// The private folder that a link in the cache stands for. `None` for any other link.
pub fn behind(link: &Path) -> Option<PathBuf> {
    let folder = link.read_link().ok()?.parent()?.to_owned();
    (link_of(&folder)? == link).then_some(folder)
}

/// Removes the folders that no build uses and no cache links to. One that resists is tried again next time.
pub fn remove_abandoned(base: &Path) {
    let listing = base.read_dir().into_iter().flatten().flatten();
    for folder in listing.filter(|entry| entry.file_name().as_bytes().starts_with(LEAD.as_bytes())) {
        let folder = folder.path();
        if let Some(link) = link_of(&folder)
            && behind(&link).is_none_or(|linked| linked != folder)
            && let Ok(Some(_lock)) = Lock::if_free(&folder.join(MARK))
        {
            let _ = remove(&folder, &link);
        }
    }
}
