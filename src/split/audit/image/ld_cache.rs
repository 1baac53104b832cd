//! Reads `/etc/ld.so.cache`. The loader knows the folders of `ld.so.conf` only through this file.

pub const PATH: &str = "/etc/ld.so.cache";

/// Before glibc 2.32, a table in an older format comes first.
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const OLD_HEADER_SIZE: usize = 16;
const OLD_ENTRY_SIZE: usize = 12;
const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_SIZE: usize = 48;
const ENTRY_SIZE: usize = 24;
/// Each string is read no further, so that overlapping strings take no more than linear time.
const LONGEST_PATH: usize = 4096;

/// The paths of a soname, in order. The loader ignores a cache that it cannot read, and so does this.
pub fn paths<'a>(bytes: &'a [u8], soname: &'a str) -> impl Iterator<Item = &'a str> {
    entries(bytes).into_iter().flatten().filter(move |(name, _)| *name == soname).map(|(_, path)| path)
}

fn entries(bytes: &[u8]) -> Option<impl Iterator<Item = (&str, &str)>> {
    let old_size = || Some((OLD_HEADER_SIZE + number(bytes, 12)? * OLD_ENTRY_SIZE).next_multiple_of(8));
    let start = if bytes.starts_with(OLD_MAGIC) { old_size()? } else { 0 };
    let table = bytes.get(start..).filter(|table| table.starts_with(MAGIC))?;
    let rows = table.get(HEADER_SIZE..HEADER_SIZE + number(table, MAGIC.len())? * ENTRY_SIZE)?;
    let text = move |row: &[u8], at: usize| {
        let rest = table.get(number(row, at)?..)?;
        str::from_utf8(&rest[..memchr::memchr(0, &rest[..rest.len().min(LONGEST_PATH)])?]).ok()
    };
    // An entry with hardware capabilities serves only some processors.
    let for_any_processor = rows.chunks(ENTRY_SIZE).filter(|row| row[16..] == [0; 8]);
    Some(for_any_processor.filter_map(move |row| text(row, 4).zip(text(row, 8))))
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}
