//! Clang's offload bundles, in which HIP keeps GPU code. Only their headers are read.

use std::io::Read;

use crate::model::{Error, Result, limits};

pub const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
pub const LONGEST_ID: usize = 512;

pub fn starts(bytes: &[u8]) -> bool {
    // The version keeps a text that starts with these four letters from counting.
    bytes.starts_with(PLAIN) || matches!(bytes.strip_prefix(COMPRESSED), Some([1..=8, 0, ..]))
}

pub fn damaged() -> Error {
    Error::input("an offload bundle in it is cut short or damaged")
}

fn number<const BYTES: usize>(input: &mut impl Read) -> Result<u64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes[..BYTES]).map_err(|_| damaged())?;
    Ok(u64::from_le_bytes(bytes))
}

/// Passes each entry's id to `note`, and returns the bundle's length.
pub fn read_plain(mut input: impl Read, note: &mut impl FnMut(&str) -> Result<()>) -> Result<u64> {
    let mut magic = [0; PLAIN.len()];
    input.read_exact(&mut magic).ok().filter(|()| magic == PLAIN).ok_or_else(damaged)?;
    let count = number::<8>(&mut input)?;
    limits::BUNDLE_ENTRIES.check(count)?;
    let (mut header_end, mut data_end) = (PLAIN.len() as u64 + 8, 0);
    for _ in 0..count {
        let (offset, size, id_length) = (number::<8>(&mut input)?, number::<8>(&mut input)?, number::<8>(&mut input)?);
        let mut id =
            vec![0; Some(id_length).filter(|length| *length <= LONGEST_ID as u64).ok_or_else(damaged)? as usize];
        input.read_exact(&mut id).map_err(|_| damaged())?;
        if size > 0 {
            note(&String::from_utf8_lossy(&id))?;
        }
        header_end += 24 + id_length;
        data_end = data_end.max(offset.checked_add(size).ok_or_else(damaged)?);
    }
    Ok(header_end.max(data_end))
}

/// Passes each entry's id to `note`, and returns the bundle's length.
pub fn read_compressed<R: Read>(mut input: std::io::Take<R>, note: &mut impl FnMut(&str) -> Result<()>) -> Result<u64> {
    let available = input.limit();
    let (_magic, version, method) = (number::<4>(&mut input)?, number::<2>(&mut input)?, number::<2>(&mut input)?);
    let (length, _plain_size) = match version {
        // The first version does not say where it ends, so what follows it cannot be found.
        1 => (available, number::<4>(&mut input)?),
        2 => (number::<4>(&mut input)?, number::<4>(&mut input)?),
        3 => (number::<8>(&mut input)?, number::<8>(&mut input)?),
        _ => {
            return Err(Error::input(format!(
                "it holds a compressed bundle of version {version}, newer than this rockpkg"
            )));
        }
    };
    let _hash = number::<8>(&mut input)?;
    match method {
        0 => read_plain(flate2::read::ZlibDecoder::new(input), note)?,
        _ => {
            let mut decoder = zstd::Decoder::new(input)?;
            // A large bundle declares a large window, of which its header touches only the start.
            decoder.window_log_max(31)?;
            read_plain(decoder, note)?
        }
    };
    Ok(length)
}
