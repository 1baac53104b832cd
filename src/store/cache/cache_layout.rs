//! Tells a cache from any other folder, and its entries from other people's files.

use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::{Error, Result};

/// The file at the top of a folder that holds nothing but a cache.
pub const MARK: &str = ".rockpkg-cache";
/// Every release has made this file in each cache that it opened.
pub const LOCK: &str = "locks/cache";
/// In a work folder: which build left it.
pub const ATTEMPT: &str = ".rockpkg-attempt";
/// Where the cache goes if the folder that the user names holds other files.
const INNER: &str = "rockpkg-cache";

pub const FOLDERS: [&str; 15] = [
    "builds",
    "compiled",
    "downloads",
    "last",
    "locks",
    "logs",
    "memos",
    "objects",
    "pieces",
    "pins",
    "plans",
    "roots",
    "test-results",
    "tmp",
    "work",
];

pub fn is_marked(folder: &Path) -> bool {
    folder.join(MARK).is_file()
}

/// Whether rockpkg has opened this folder as a cache before.
pub fn is_cache(folder: &Path) -> bool {
    is_marked(folder) || folder.join(LOCK).is_file()
}

/// The folder in which the cache lies, or would be made.
pub fn locate(named: &Path) -> Result<PathBuf> {
    let inner = named.join(INNER);
    if is_marked(named) || !is_marked(&inner) && (is_cache(named) || holds_only_a_cache(named)) {
        Ok(named.into())
    } else if is_marked(&inner) || holds_only_a_cache(&inner) {
        Ok(inner)
    } else {
        Err(Error::input(format!("{} is not a cache of rockpkg, and neither is its `{INNER}`", named.display()))
            .help("give `--cache` an empty or new folder"))
    }
}

/// Also true for an empty or missing folder, and for a partial cache that a CI service restored.
pub fn holds_only_a_cache(root: &Path) -> bool {
    let is_ours = |top: std::fs::DirEntry| match top.file_name().to_str() {
        Some(MARK | "lost+found") => true,
        Some(name) if FOLDERS.contains(&name) && top.path().is_dir() => {
            // A linked folder is never pruned, so its content does not matter.
            top.path().is_symlink() || entries(root, name).all(|entry| is_own_entry(name, entry.path()))
        }
        _ => false,
    };
    match root.read_dir() {
        Ok(mut listing) => listing.all(|top| top.is_ok_and(is_ours)),
        Err(_) => !root.is_dir(),
    }
}

/// The entries of one of the cache's folders, and stray files at a smaller depth. Links are not followed.
pub fn entries(root: &Path, folder: &str) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    let depth = match folder {
        "objects" => 2,
        "pieces" => 3,
        _ => 1,
    };
    let top = Some(root.join(folder)).filter(|top| !top.is_symlink());
    // Errors are skipped, since a running build may remove an entry during the walk.
    let all = top.into_iter().flat_map(move |top| WalkDir::new(top).min_depth(1).max_depth(depth)).flatten();
    all.filter(move |entry| entry.depth() == depth || entry.file_type().is_file())
}

/// Whether an entry of one of the cache's folders has a name that rockpkg gives there.
pub fn is_own_entry(folder: &str, path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let name = name.strip_suffix(".deleted").unwrap_or(name);
    let is_hex = |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let stem = name.split_once(".partial").map_or(name, |(stem, _)| stem);
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let is_temporary = name.strip_prefix(".tmp").is_some_and(|rest| rest.len() == 6);
    is_temporary
        || match folder {
            "builds" | "memos" | "objects" | "pieces" | "pins" | "test-results" => is_hex(name, 64),
            "downloads" => is_hex(stem.trim_start_matches("git-"), 64) || name == "conda-index",
            "roots" => is_hex(stem, 12),
            "last" | "compiled" => name.contains('@'),
            "locks" => name == "cache" || starts_with(&["build-", "download-", "git-", "root-", "slurm", "work-"]),
            "logs" => name.ends_with(".log") && (name.contains('@') || starts_with(&["root-"])),
            "plans" => is_plan(path),
            // A recipe, a root, and a count or a worker's random number.
            "work" => name.rsplit_once('.').is_some_and(|(task, number)| {
                task.contains(|c: char| c.is_ascii_alphabetic())
                    && task.contains('.')
                    && (is_hex(number, 16) || number.parse::<u8>().is_ok())
                    && (["build.sh", "test.sh"].iter().any(|script| path.join(script).exists())
                        || path.read_dir().is_ok_and(holds_only_a_source))
            }),
            _ => false,
        }
}

fn holds_only_a_source(mut listing: std::fs::ReadDir) -> bool {
    let names = ["src", "src.outer", "src.unpacked", "python-packages", ATTEMPT];
    listing.all(|entry| entry.is_ok_and(|entry| names.iter().any(|name| entry.file_name() == *name)))
}

/// A plan may have any name, so it is recognised by its content.
fn is_plan(path: &Path) -> bool {
    const START: &[u8] = br#"{"rockpkg":"#;
    let mut start = [0; START.len()];
    path.is_file()
        && fs_err::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == START
}
