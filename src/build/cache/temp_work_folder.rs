//! Work folders in the machine's temporary storage, for builds on the host.
//!
//! Many tools read settings from every folder above the one that they run in, and cargo cannot be told not to.
//! So if the cache lies inside a project, a build runs in a private temporary folder instead.
//! `work/<name>` in the cache is then a link to that folder, which is kept for as long as the link exists.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Mode, StatVfsMountFlags};

use crate::model::{Digest, Result};
use crate::sys::{Lock, atomic};
use crate::workspace::MATRIX_FILE;

const NAME_PREFIX: &str = "rockpkg-work-";
/// Holds the path of the link. It is locked while a build runs.
const MARKER: &str = ".rockpkg-work";

/// What version control and build tools look for in the folders above them.
const PROJECT_FILES: [&str; 19] = [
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
pub fn project_file_above(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().flat_map(|above| PROJECT_FILES.map(|name| above.join(name))).find(|path| path.exists())
}

/// Many build scripts break on a space or another special character in their path.
pub fn is_safe_path(path: &Path) -> bool {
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
    all.filter(|folder| is_safe_path(folder) && size(folder).is_some()).collect()
}

/// A private folder that holds one work folder.
pub struct TempWorkFolder {
    link: PathBuf,
    pub work: PathBuf,
    _in_use: Lock,
}

impl TempWorkFolder {
    /// `link` is the work folder's path in the cache, which must not exist yet.
    pub fn make(base: &Path, link: &Path) -> Result<Self> {
        remove_abandoned(base);
        // The same path each time, since some tools write it into what they build.
        let mut folder = base.join(format!("{NAME_PREFIX}{}", Digest::of(link.as_os_str().as_bytes()).short()));
        let create = |folder: &Path| rustix::fs::mkdir(folder, Mode::RWXU).map_err(std::io::Error::from);
        if create(&folder).is_err() {
            folder = tempfile::Builder::new()
                .prefix(NAME_PREFIX)
                .make_in(base, create)?
                .into_temp_path()
                .keep()
                .map_err(|failure| failure.error)?;
        }
        let in_use = Lock::exclusive(&folder.join(MARKER), || {})?;
        fs_err::write(folder.join(MARKER), link.as_os_str().as_bytes())?;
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

/// The marker is removed last, so that a half-removed folder is still recognised as ours.
fn remove(folder: &Path, link: &Path) -> Result<()> {
    atomic::remove_tree(&folder.join(link.file_name().unwrap_or(MARKER.as_ref())))?;
    atomic::remove_tree(folder)
}

/// The link that a folder was made for, if this user's rockpkg made it.
fn link_of(folder: &Path) -> Option<PathBuf> {
    let found = folder.symlink_metadata().ok()?;
    let is_ours = found.is_dir()
        && found.uid() == rustix::process::geteuid().as_raw()
        && folder.file_name()?.as_bytes().starts_with(NAME_PREFIX.as_bytes());
    let link = is_ours.then(|| fs_err::read(folder.join(MARKER)).ok())??;
    (!link.is_empty()).then(|| std::ffi::OsStr::from_bytes(&link).into())
}

/// The private folder that a link in the cache points into. `None` for any other link.
pub fn linked_folder(link: &Path) -> Option<PathBuf> {
    let folder = link.read_link().ok()?.parent()?.to_owned();
    (link_of(&folder)? == link).then_some(folder)
}

/// Removes the folders that no build uses and no cache links to. A failure is ignored, and retried next time.
pub fn remove_abandoned(base: &Path) {
    let listing = base.read_dir().into_iter().flatten().flatten();
    for folder in listing.filter(|entry| entry.file_name().as_bytes().starts_with(NAME_PREFIX.as_bytes())) {
        let folder = folder.path();
        if let Some(link) = link_of(&folder)
            && linked_folder(&link).is_none_or(|linked| linked != folder)
            && let Ok(Some(_lock)) = Lock::if_free(&folder.join(MARKER))
        {
            let _ = remove(&folder, &link);
        }
    }
}
