//! The targets of the GPU code in a file or a section, in whichever container it is kept.

pub mod bundle;
mod kpack;
mod offload;

use std::collections::BTreeSet;
use std::io::{Read, Seek, SeekFrom};

use crate::model::{GpuCode, Result, limits};

pub fn starts(bytes: &[u8]) -> bool {
    bundle::starts(bytes) || offload::starts(bytes) || kpack::starts(bytes)
}

/// Reads consecutive containers, with zero padding between them, from a range of a file.
pub fn read_all(file: &mut (impl Read + Seek), start: u64, size: u64, found: &mut BTreeSet<GpuCode>) -> Result<()> {
    let (mut at, end) = (start, start.checked_add(size).ok_or_else(bundle::damaged)?);
    let note = &mut |id: &str| note(id, found);
    while at < end {
        let (mut ahead, left) = (Vec::with_capacity(4096), end - at);
        file.seek(SeekFrom::Start(at))?;
        file.by_ref().take(left.min(4096)).read_to_end(&mut ahead)?;
        file.seek(SeekFrom::Start(at))?;
        let length = match ahead.iter().position(|&byte| byte != 0) {
            Some(0) if ahead.starts_with(bundle::PLAIN) => bundle::read_plain(file.by_ref().take(left), note)?,
            Some(0) if bundle::starts(&ahead) => bundle::read_compressed(file.by_ref().take(left), note)?,
            Some(0) if offload::starts(&ahead) => offload::read(file, at, left, note)?,
            Some(0) if kpack::starts(&ahead) => kpack::read(file, at, left, note).map(|()| left)?,
            Some(0) => 0,
            zeros => zeros.unwrap_or(ahead.len()) as u64,
        };
        if length == 0 || length > left {
            return Err(bundle::damaged());
        }
        at += length;
    }
    Ok(())
}

pub fn note(id: &str, found: &mut BTreeSet<GpuCode>) -> Result<()> {
    found.extend(GpuCode::from_bundle_id(&id.replace(char::is_control, "?")));
    limits::GPU_CODES.check(found.len() as u64)
}
