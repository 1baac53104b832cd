//! Reads untrusted input into memory, up to a limit.

use std::io::Read;

use crate::model::Result;
use crate::model::limits::Limit;

pub fn read_limited(reader: impl Read, limit: &Limit) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit.max + 1).read_to_end(&mut bytes)?;
    limit.check(bytes.len() as u64)?;
    Ok(bytes)
}
