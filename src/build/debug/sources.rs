//! Where a recipe's sources are installed, and copying those that its debug files name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::build::source::PYTHON_PACKAGES;
use crate::inspect::{LinkedFile, source_paths};
use crate::model::{DEBUG_SOURCE_FOLDER, Error, Result, Target, path};
use crate::plan::Task;

/// The folders of the work folder that sources are taken from.
const TAKEN_FROM: [&str; 3] = ["src", "build", PYTHON_PACKAGES];

/// A recipe's folder under `/usr/src/debug`. It holds the prefix, which keeps series apart, and no version, since one
/// build serves every version.
pub struct SourceFolder {
    pub top: String,
    /// The packages of a per-target recipe would own the same sources. So each has them in a folder of its own, and a
    /// script fills the folder that debug files name with links to those.
    pub is_linked: bool,
}

impl SourceFolder {
    pub fn of(task: &Task, prefix: &str) -> Self {
        let top = format!("{DEBUG_SOURCE_FOLDER}{}/{}", flag_safe(prefix), task.recipe);
        Self { top, is_linked: task.target.is_some() }
    }

    /// The folder that takes the work folder's place in debug files.
    pub fn named(&self) -> String {
        if self.is_linked { format!("{}/all", self.top) } else { self.top.clone() }
    }

    /// The folder that a target's package has its sources in, or with `None` the shared package.
    pub fn packed(&self, target: Option<Target>) -> String {
        if self.is_linked { format!("{}/{}", self.top, target.map_or("host", Target::name)) } else { self.top.clone() }
    }
}

/// Build systems split `CFLAGS` at spaces, and pass it through shells unquoted.
pub fn flag_safe(folder: &str) -> String {
    folder.replace(|c: char| !c.is_ascii_alphanumeric() && !"/._+-".contains(c), "_")
}

/// What `copy_sources` will read of `build` for the files in `stage`, relative to the work folder.
pub fn generated_sources(folder: &SourceFolder, work: &Path) -> Result<BTreeSet<PathBuf>> {
    let (lead, work, mut named) = (folder.named() + "/", fs_err::canonicalize(work)?, BTreeSet::new());
    for entry in walkdir::WalkDir::new(work.join("stage")) {
        let entry = entry?;
        let file = entry.file_type().is_file().then(|| LinkedFile::open(entry.path())).transpose()?.flatten();
        if file.is_some_and(|file| file.has_debug_info() && !file.is_code_object()) {
            let paths = source_paths(entry.path())?;
            if paths.is_empty() {
                return Err(Error::job(format!("{} has compressed debug information", entry.path().display())));
            }
            named.extend(paths);
        }
    }
    let mut read = BTreeSet::new();
    for relative in named.iter().filter_map(|name| name.strip_prefix(&lead)) {
        let real = work.join(relative.trim_start_matches('/')).canonicalize().ok();
        read.extend(real.and_then(|real| real.strip_prefix(&work).map(PathBuf::from).ok()));
        let (file, passed) = path::without_dots(relative).unwrap_or_default();
        read.extend(passed.into_iter().chain([file]).map(PathBuf::from));
    }
    Ok(read.into_iter().filter(|path| path.starts_with("build")).collect())
}

/// Copies the named files that really lie in the work folder's `src` or `build`. Returns their paths in `into`, and
/// those of the folders that their names pass through: `build/../src/a.c` opens only if `build` is there.
pub fn copy_sources(
    named: &BTreeSet<String>,
    folder: &SourceFolder,
    work: &Path,
    into: &Path,
) -> Result<BTreeSet<String>> {
    let (lead, work, mut copied) = (folder.named() + "/", fs_err::canonicalize(work)?, BTreeSet::new());
    let is_inside = |real: &Path| TAKEN_FROM.iter().any(|top| real.starts_with(work.join(top)));
    for relative in named.iter().filter_map(|name| name.strip_prefix(&lead)) {
        let Ok(real) = work.join(relative.trim_start_matches('/')).canonicalize() else { continue };
        let Some((file, passed)) = path::without_dots(relative) else { continue };
        let is_taken = |name: &String| TAKEN_FROM.contains(&name.split('/').next().unwrap_or_default());
        if !is_inside(&real) || !real.is_file() || !is_taken(&file) || !path::stays_inside(&file) {
            continue;
        }
        let passed: Vec<String> = passed.into_iter().filter(|name| path::stays_inside(name)).collect();
        for name in passed.iter().map(String::as_str).chain([path::folder(&file)]) {
            fs_err::create_dir_all(into.join(name))?;
        }
        if !into.join(&file).exists() {
            // A new file, so that it does not get the original's mode.
            std::io::copy(&mut fs_err::File::open(real)?, &mut fs_err::File::create(into.join(&file))?)?;
        }
        copied.extend(passed.into_iter().chain([file]));
    }
    Ok(copied)
}
