//! Looking at a folder as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::run::{Execute, sh};

/// Each path under a folder, with its kind, mode and content's hash.
pub type Listing = BTreeMap<String, String>;

fn read_in_parts(path: &Path, mut take: impl FnMut(&[u8])) {
    let (mut file, mut buffer) = (fs_err::File::open(path).unwrap(), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut buffer).unwrap() {
        take(&buffer[..length]);
    }
}

pub fn sha256(path: &Path) -> String {
    let mut hash = Sha256::new();
    read_in_parts(path, |part| hash.update(part));
    hex::encode(hash.finalize())
}

/// Many times as quick as SHA-256, and as good for telling files apart.
fn xxh3(path: &Path) -> u128 {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    read_in_parts(path, |part| hash.update(part));
    hash.digest128()
}

/// Empty for a folder that is not there. Times and owners do not count.
pub fn listing(folder: &Path) -> Listing {
    let describe = |entry: walkdir::DirEntry| {
        let (path, mode) = (entry.path(), entry.path().symlink_metadata().unwrap().mode() & 0o7777);
        let description = match entry.file_type() {
            kind if kind.is_symlink() => format!("link to {}", path.read_link().unwrap().display()),
            kind if kind.is_file() => format!("file {mode:o} {:032x}", xxh3(path)),
            _ => format!("folder {mode:o}"),
        };
        (path.strip_prefix(folder).unwrap().to_string_lossy().into_owned(), description)
    };
    WalkDir::new(folder).min_depth(1).into_iter().flatten().map(describe).collect()
}

/// Fails, naming each path that differs, unless the folder has this listing.
#[track_caller]
pub fn assert_matches(folder: &Path, expected: &Listing) {
    let found = listing(folder);
    let paths: BTreeSet<&String> = expected.keys().chain(found.keys()).collect();
    let differences: Vec<String> = paths
        .into_iter()
        .filter(|path| expected.get(*path) != found.get(*path))
        .map(|path| format!("{path}: expected {:?}, found {:?}", expected.get(path), found.get(path)))
        .collect();
    assert!(differences.is_empty(), "{} differs:\n{}", folder.display(), differences.join("\n"));
}

/// The files at any depth whose names match a glob, sorted.
pub fn find(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let glob = globset::Glob::new(pattern).unwrap().compile_matcher();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let matches = entries.filter(|entry| !entry.file_type().is_dir() && glob.is_match(entry.file_name()));
    matches.map(walkdir::DirEntry::into_path).collect()
}

#[track_caller]
pub fn find_one(folder: &Path, pattern: &str) -> PathBuf {
    let mut found = find(folder, pattern);
    assert!(found.len() == 1, "expected one {pattern}, found {found:#?} among {:#?}", find(folder, "*"));
    found.remove(0)
}

/// Copies a folder's content, with times, modes and hard links.
pub fn copy(from: &Path, to: &Path) {
    sh(r#"mkdir -p "$2"; cp -a "$1/." "$2""#).arg(from).arg(to).run().ok();
}

/// Changes the byte in the middle of a file, and neither its size nor its time. Its hard links change too.
pub fn damage(path: &Path) {
    use std::os::unix::fs::FileExt;
    let file = std::fs::File::options().read(true).write(true).open(path).unwrap();
    let (before, mut byte) = (file.metadata().unwrap(), [0]);
    file.read_exact_at(&mut byte, before.len() / 2).unwrap();
    file.write_all_at(&[byte[0] ^ 1], before.len() / 2).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
}

/// The digest of each package in a repository, by its path. An rpm's leaves out its signature.
pub fn packages(repository: &Path) -> BTreeMap<PathBuf, String> {
    let digest = |path: PathBuf| {
        let bytes = fs_err::read(&path).unwrap();
        let word = |at: usize| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
        let is_rpm = path.extension().is_some_and(|ending| ending == "rpm");
        let start = if is_rpm { (112 + 16 * word(104) + word(108)).next_multiple_of(8) } else { 0 };
        (path.strip_prefix(repository).unwrap().to_owned(), hex::encode(Sha256::digest(&bytes[start..])))
    };
    let all: BTreeMap<_, _> = find(repository, "*.{deb,rpm,whl,tar.gz,tar.zst}").into_iter().map(digest).collect();
    assert!(!all.is_empty(), "{} holds no package", repository.display());
    all
}
