//! Python uses a bytecode file only while its source has the date that the file records.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::model::{FileList, Result, path};

/// Where a bytecode file has that date: before Python 3.7, and since.
const DATE_OFFSETS: [usize; 2] = [4, 8];

/// The date of each source below `top` whose bytecode is up to date.
pub fn source_times(top: &Path, files: &FileList) -> Result<BTreeMap<String, u32>> {
    let mut times = BTreeMap::new();
    let is_file = |path: &String| files.get(path).is_some_and(|entry| entry.content().is_some());
    for entry in files.iter().filter(|entry| entry.content().is_some()) {
        let Some(source) = source_of(&entry.path).filter(is_file) else { continue };
        let (time, mut header) = (fs_err::metadata(top.join(&source))?.mtime() as u32, Vec::new());
        fs_err::File::open(top.join(entry.path.as_str()))?.take(12).read_to_end(&mut header)?;
        if time != 0 && DATE_OFFSETS.iter().any(|&at| header.get(at..at + 4) == Some(&time.to_le_bytes())) {
            times.insert(source, time);
        }
    }
    Ok(times)
}

/// `lib/os.py`, for `lib/__pycache__/os.cpython-311.pyc`.
fn source_of(bytecode: &str) -> Option<String> {
    let (cache, (module, _)) = (path::folder(bytecode), path::name(bytecode).strip_suffix(".pyc")?.split_once('.')?);
    (path::name(cache) == "__pycache__").then(|| path::join(path::folder(cache), &format!("{module}.py")))
}
