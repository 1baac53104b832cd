//! An rpm of format v4: a lead, a signature header, the main header, and the payload.

use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use rpm::{Header, HeaderEntry, IndexData, IndexSignatureTag as Tag};

use super::signature::{lead_and_signature, signature_header};
use super::{header, rows};
use crate::archive::{ChunkCache, Framing, cpio, write_stream};
use crate::inspect::rpm::MAGIC;
use crate::model::{CpuArch, Hashing, Result};
use crate::pack::package::{Package, prefix_folders};
use crate::sign::Signer;

/// The header holds the payload's digest and comes first, so the payload waits in `scratch`.
pub fn write_rpm(
    out: &mut impl Write,
    package: &Package,
    chunks: &ChunkCache<'_>,
    signer: Option<&Signer>,
    scratch: &Path,
) -> Result<()> {
    let folders = prefix_folders(package);
    let rows = rows::rows(package, &folders);
    let is_large = rows::installed_size(&rows) >= u64::from(u32::MAX);
    let members = rows::in_payload(&rows).into_iter().map(|(index, row)| match is_large {
        true => cpio::stripped_member(row.entry, index, row.inode),
        false => cpio::member(&format!(".{}/", row.lead), row.entry, row.inode, package.file_time),
    });
    let mut payload = Hashing::new(BufWriter::with_capacity(1 << 18, tempfile::tempfile_in(scratch)?));
    let plain_size = write_stream(&mut payload, members, &cpio::trailer(), Framing::ManyFrames, chunks)?.size;

    let header = header::header(package, &rows, is_large, chunks.compression.codec, payload.digest())?;
    let size = |small: Tag, large: Tag, size: u64| match u32::try_from(size) {
        Ok(size) if !is_large => HeaderEntry::new(small as u32, IndexData::Int32(vec![size])),
        _ => HeaderEntry::new(large as u32, IndexData::Int64(vec![size])),
    };
    let entries = vec![
        size(Tag::RPMSIGTAG_SIZE, Tag::RPMSIGTAG_LONGSIZE, header.len() as u64 + payload.length),
        size(Tag::RPMSIGTAG_PAYLOADSIZE, Tag::RPMSIGTAG_LONGARCHIVESIZE, plain_size),
    ];
    let signature = signer.map_or_else(|| Ok(Header::new_empty()), |signer| signature_header(entries, &header, signer));
    out.write_all(&lead_and_signature(&lead(&package.name), signature?)?)?;
    out.write_all(&header)?;
    let mut payload = payload.inner.into_inner().map_err(io::IntoInnerError::into_error)?;
    payload.rewind()?;
    io::copy(&mut io::BufReader::with_capacity(1 << 18, payload), out)?;
    Ok(())
}

fn lead(name: &str) -> Vec<u8> {
    let mut bytes =
        [MAGIC, &[3, 0, 0, 0, 0, CpuArch::NATIVE.rpm_number], &name.as_bytes()[..name.len().min(65)]].concat();
    bytes.resize(76, 0);
    bytes.extend([0, 1, 0, 5]);
    bytes.resize(96, 0);
    bytes
}
