//! Things that are slow to make, made once in Cargo's target folder for all tests and processes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::run::{Execute, binary, rockpkg};

const TARGET_TMPDIR: &str = env!("CARGO_TARGET_TMPDIR");

fn locked(path: &Path) -> File {
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    let file = File::create(path).unwrap();
    file.lock().unwrap();
    file
}

/// Has `make` fill the folder, unless that has been done to the end.
fn once(folder: PathBuf, make: impl FnOnce(&Path)) -> PathBuf {
    let (_lock, done) = (locked(&folder.with_extension("lock")), folder.with_extension("done"));
    if !folder.is_dir() || !done.exists() {
        let _ = fs_err::remove_file(&done);
        let _ = fs_err::remove_dir_all(&folder);
        fs_err::create_dir(&folder).unwrap();
        make(&folder);
        fs_err::write(&done, "").unwrap();
    }
    folder
}

/// The folder for this build of the binary and of the tests, and a lock that keeps other runs from deleting it.
static FIXTURES: LazyLock<(PathBuf, File)> = LazyLock::new(|| {
    let built = [binary(), std::env::current_exe().unwrap()].map(|path| path.metadata().unwrap().modified().unwrap());
    let all = Path::new(TARGET_TMPDIR).join("fixtures");
    let own = all.join(format!("{:016x}", xxh3_64(format!("{built:?}").as_bytes())));
    let _lock = locked(&all.with_extension("lock"));
    fs_err::create_dir_all(&own).unwrap();
    let in_use = File::open(&own).unwrap();
    in_use.lock_shared().unwrap();
    for folder in fs_err::read_dir(&all).unwrap().map(|entry| entry.unwrap().path()) {
        if File::open(&folder).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs_err::remove_dir_all(folder);
        }
    }
    (own, in_use)
});

/// A folder that `make` fills once for each build of the binary and of the tests. Tests must not change it.
/// Each fixture needs a name of its own, across all areas.
pub fn shared(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    once(FIXTURES.0.join(name), make)
}

fn key_of(name: &str, owner: &str) -> PathBuf {
    let generate = |folder: &Path| {
        let mut command = rockpkg();
        command.args(["key", "generate", "--name", owner, "--bits", "2048", "--output"]);
        command.arg(folder.join("secret.asc")).run().ok();
    };
    once(Path::new(TARGET_TMPDIR).join(name), generate).join("secret.asc")
}

/// The secret key that tests sign with, for `--key`.
pub fn key() -> PathBuf {
    key_of("key", "Test <test@example.org>")
}

/// A second secret key, which no repository of the tests trusts at first.
pub fn other_key() -> PathBuf {
    key_of("other-key", "Other <other@example.org>")
}
