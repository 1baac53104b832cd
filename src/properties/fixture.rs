//! Valid sample files, from the stored repository of the compatibility tests.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use crate::archive::{decompress, unpack};
use crate::model::{Result, limits};

/// The files of the stored repository and its workspace, by path.
pub static FIXTURE: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    unpack(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1.tar.zst"), folder.path()).unwrap();
    let files = walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(&folder).unwrap().display().to_string();
    files.map(|file| (name(file.path()), fs_err::read(file.path()).unwrap())).collect()
});

/// The first file of the fixture whose path ends so.
pub fn sample(ending: &str) -> &'static [u8] {
    FIXTURE.iter().find(|(path, _)| path.ends_with(ending)).unwrap().1
}

pub fn plain(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    decompress(bytes, &limits::TOML_FILE)?.read_to_end(&mut plain)?;
    Ok(plain)
}
