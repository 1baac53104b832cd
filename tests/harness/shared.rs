//! Things that are slow to make, made once in Cargo's target folder for all tests and processes.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::{Execute, binary, rockpkg};

/// The folder `name`, filled by `make` unless it was completed under the same stamp.
fn once(name: &str, stamp: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let base = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs_err::create_dir_all(base).unwrap();
    let (folder, done) = (base.join(name), base.join(format!("{name}.done")));
    let lock = std::fs::File::create(base.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    if !folder.is_dir() || fs_err::read_to_string(&done).ok().as_deref() != Some(stamp) {
        let _ = fs_err::remove_file(&done);
        let _ = fs_err::remove_dir_all(&folder);
        fs_err::create_dir(&folder).unwrap();
        make(&folder);
        fs_err::write(&done, stamp).unwrap();
    }
    folder
}

/// A folder that `make` fills once for each build of the binary and of the tests. Tests must not change it.
pub fn shared(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    static STAMP: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let built = |path: PathBuf| Some(path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH));
        format!("{:?} {:?}", built(binary()), std::env::current_exe().ok().and_then(built))
    });
    // Suites run at the same time, and each has a stamp of its own.
    once(&format!("{}-{name}", env!("CARGO_CRATE_NAME")), &STAMP, make)
}

fn key_of(name: &str, owner: &str) -> PathBuf {
    let generate = |folder: &Path| {
        let mut command = rockpkg();
        command.args(["key", "generate", "--name", owner, "--bits", "2048", "--output"]);
        command.arg(folder.join("secret.asc")).run().ok();
    };
    once(name, owner, generate).join("secret.asc")
}

/// The secret key that tests sign with, for `--key`.
pub fn key() -> PathBuf {
    key_of("key", "Test <test@example.org>")
}

/// A second secret key, which no repository of the tests trusts at first.
pub fn other_key() -> PathBuf {
    key_of("other-key", "Other <other@example.org>")
}
