//! Clears the times and owners that `ar` and `ranlib` write into a static library.

use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::archive::ar;
use crate::model::Result;
use crate::sys::atomic;

/// A member's time, user and group as `ar D` writes them, and where they start in its header.
const CLEARED: &[u8; 24] = b"0           0     0     ";
const OFFSET: usize = 16;

pub fn clear_stamps(destdir: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(destdir) {
        let entry = entry?;
        if !entry.file_type().is_file() || entry.path().extension().is_none_or(|ending| ending != "a") {
            continue;
        }
        let stamps = stamps_in(entry.path()).unwrap_or_default();
        if !stamps.is_empty() {
            // A new file, since this one may be read-only or have other hard links.
            let mut copy = atomic::temporary_in(atomic::parent(entry.path()))?;
            std::io::copy(&mut fs_err::File::open(entry.path())?, &mut copy)?;
            stamps.iter().try_for_each(|&position| copy.as_file().write_all_at(CLEARED, position))?;
            copy.as_file().set_permissions(fs_err::metadata(entry.path())?.permissions())?;
            atomic::persist(copy, entry.path())?;
        }
    }
    Ok(())
}

/// The offsets of the stamps to clear. `None` for a file that is not a complete archive, such as a linker script.
fn stamps_in(path: &Path) -> Option<Vec<u64>> {
    let file = fs_err::File::open(path).ok()?.into_parts().0;
    let (mut magic, mut header) = ([0; ar::MAGIC.len()], [0; ar::HEADER_SIZE]);
    file.read_exact_at(&mut magic, 0).ok().filter(|()| magic == *ar::MAGIC)?;
    let (mut stamps, mut position, end) = (Vec::new(), magic.len() as u64, file.metadata().ok()?.len());
    while position < end {
        file.read_exact_at(&mut header, position).ok()?;
        // The table of long names has blanks here.
        if header[OFFSET..][..CLEARED.len()].iter().any(|byte| !b"0 ".contains(byte)) {
            stamps.push(position + OFFSET as u64);
        }
        position += ar::HEADER_SIZE as u64 + ar::size_in(&header)?.next_multiple_of(2);
    }
    Some(stamps)
}
