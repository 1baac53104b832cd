//! Writes a wheel's zip file. The zip crate cannot take precompressed deflate blocks, so it could not reuse cached
//! chunks.

use std::io::{self, BufWriter, Write};

use rayon::prelude::*;

use super::compress::{ChunkCache, PlainCheck};
use crate::model::{Entry, Result};

const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
/// Zip64, made on Unix.
const VERSION: u64 = 45;
const UNIX: u64 = 3 << 8;
const UTF_8_NAMES: u64 = 1 << 11;
const DEFLATE: u64 = 8;
/// Marks a field whose value is in the zip64 extra field.
const TOO_LARGE: u64 = u32::MAX as u64;

/// Little-endian numbers, each with its width in bytes.
fn fields(numbers: &[(u64, usize)]) -> Vec<u8> {
    numbers.iter().flat_map(|(number, width)| number.to_le_bytes().into_iter().take(*width)).collect()
}

fn zip64_field(numbers: &[u64]) -> Vec<u8> {
    let head = if numbers.is_empty() { Vec::new() } else { vec![(1, 2), (8 * numbers.len() as u64, 2)] };
    fields(&head.into_iter().chain(numbers.iter().map(|number| (*number, 8))).collect::<Vec<_>>())
}

/// The format's times start in 1980.
fn dos_time(time: u32) -> u64 {
    let at = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(time.into()).unwrap_or_default());
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i8::unsigned_abs);
    let dos = ::zip::DateTime::from_date_and_time(at.year().unsigned_abs(), month, day, hour, minute, second)
        .unwrap_or_default();
    u64::from(dos.datepart()) << 16 | u64::from(dos.timepart())
}

/// Writes the regular files among `entries`. `chunks` must use gzip, and have the large files prepared.
pub fn write<'e>(
    mut out: impl Write,
    entries: impl Iterator<Item = &'e Entry>,
    time: u32,
    chunks: &ChunkCache<'_>,
) -> Result<()> {
    let files: Vec<_> = entries.filter_map(|entry| Some((entry, entry.content()?))).collect();
    let (mut directory, mut offset) = (BufWriter::new(chunks.cache.temporary()?), 0);
    for batch in files.chunks(64) {
        let small = batch.par_iter().map(|(_, content)| {
            let (mut plain, mut check) = (Vec::new(), PlainCheck::default());
            if content.size < ChunkCache::LARGE {
                chunks.cache.read_checked(content, &mut plain)?;
            }
            check.update(&plain);
            let blocks = chunks.compression.run(&plain)?;
            check.check(chunks.compression, &blocks[..]).map(|()| (blocks, check.plain().crc))
        });
        for ((entry, content), (blocks, crc)) in batch.iter().zip(small.collect::<Result<Vec<_>>>()?) {
            let (mut data, length, crc): (Box<dyn io::Read>, u64, u32) = match content.size < ChunkCache::LARGE {
                true => (Box::new(&blocks[..]), blocks.len() as u64, crc),
                false => chunks
                    .open(content)
                    .map(|(chunk, plain)| (chunk.get_ref().limit(), chunk, plain))
                    .map(|(length, chunk, plain)| (Box::new(chunk) as _, length, plain.crc))?,
            };
            let (name, stored) = (entry.path.as_bytes(), length + EMPTY_LAST_BLOCK.len() as u64);
            let is_large = stored.max(content.size) >= TOO_LARGE;
            let sizes = if is_large { vec![content.size, stored] } else { Vec::new() };
            let shared = |extra: &[u8]| {
                let [stored, size] = [stored, content.size].map(|size| if is_large { TOO_LARGE } else { size });
                let lengths = [(stored, 4), (size, 4), (name.len() as u64, 2), (extra.len() as u64, 2)];
                [
                    fields(&[(VERSION, 2), (UTF_8_NAMES, 2), (DEFLATE, 2), (dos_time(time), 4), (crc.into(), 4)]),
                    fields(&lengths),
                ]
                .concat()
            };
            let extra = zip64_field(&sizes);
            let header = [b"PK\x03\x04", &shared(&extra)[..], name, &extra].concat();
            out.write_all(&header)?;
            io::copy(&mut data, &mut out)?;
            out.write_all(&EMPTY_LAST_BLOCK)?;

            let extra =
                zip64_field(&sizes.iter().copied().chain((offset >= TOO_LARGE).then_some(offset)).collect::<Vec<_>>());
            let central_fields =
                fields(&[(0, 6), (u64::from(0o100_000 | entry.mode & 0o777) << 16, 4), (offset.min(TOO_LARGE), 4)]);
            directory.write_all(
                &[b"PK\x01\x02", &fields(&[(UNIX | VERSION, 2)])[..], &shared(&extra), &central_fields, name, &extra]
                    .concat(),
            )?;
            offset += header.len() as u64 + stored;
        }
    }
    directory.flush()?;
    let (count, size) = (files.len() as u64, io::copy(&mut directory.get_ref().reopen()?, &mut out)?);
    if count >= 0xffff || offset + size >= TOO_LARGE {
        let end = fields(&[
            (44, 8),
            (UNIX | VERSION, 2),
            (VERSION, 2),
            (0, 8),
            (count, 8),
            (count, 8),
            (size, 8),
            (offset, 8),
        ]);
        out.write_all(
            &[b"PK\x06\x06", &end[..], b"PK\x06\x07", &fields(&[(0, 4), (offset + size, 8), (1, 4)])].concat(),
        )?;
    }
    let count = count.min(0xffff);
    let end = fields(&[(0, 4), (count, 2), (count, 2), (size.min(TOO_LARGE), 4), (offset.min(TOO_LARGE), 4), (0, 2)]);
    Ok(out.write_all(&[b"PK\x05\x06", &end[..]].concat())?)
}
