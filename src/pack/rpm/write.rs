//! An rpm of format v4: a lead, a signature header, the main header, and the payload.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use rpm::{Header, HeaderEntry, IndexData, IndexSignatureTag as Tag, Lead, PackageMetadata};

use super::header;
use crate::archive::{ChunkCache, Framing, cpio, write_stream};
use crate::inspect::rpm::{MAGIC, Rpm};
use crate::model::{Digest, Hashing, Package, Result};
use crate::pack::prefix_folders;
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
    let rows = header::rows(package, &folders);
    let is_large = rows.iter().map(|row| cpio::data_size(row.entry)).sum::<u64>() >= u64::from(u32::MAX);
    let members = rows.iter().enumerate().filter(|(_, row)| !row.is_ghost).map(|(index, row)| match is_large {
        true => cpio::stripped_member(row.entry, index),
        false => cpio::member(&format!(".{}/", row.lead), row.entry, index, package.file_time),
    });
    let mut payload = Hashing::new(BufWriter::with_capacity(1 << 18, tempfile::tempfile_in(scratch)?));
    let plain_size = write_stream(&mut payload, members, &cpio::trailer(), Framing::ManyFrames, chunks)?;

    let header = header::header(package, &rows, is_large, chunks.compression.codec, payload.digest())?;
    let mut metadata = PackageMetadata { lead: lead(&package.name)?, signature: Header::new_empty(), header };
    let header_bytes = metadata.header_bytes()?;
    let size = |small: Tag, large: Tag, size: u64| match u32::try_from(size) {
        Ok(size) if !is_large => HeaderEntry::new(small as u32, IndexData::Int32(vec![size])),
        _ => HeaderEntry::new(large as u32, IndexData::Int64(vec![size])),
    };
    let entries = vec![
        size(Tag::RPMSIGTAG_SIZE, Tag::RPMSIGTAG_LONGSIZE, header_bytes.len() as u64 + payload.length),
        size(Tag::RPMSIGTAG_PAYLOADSIZE, Tag::RPMSIGTAG_LONGARCHIVESIZE, plain_size),
    ];
    if let Some(signer) = signer {
        metadata.signature = signature_header(entries, &header_bytes, signer)?;
    }
    metadata.write(out)?;
    let mut payload = payload.inner.into_inner().map_err(io::IntoInnerError::into_error)?;
    payload.rewind()?;
    io::copy(&mut io::BufReader::with_capacity(1 << 18, payload), out)?;
    Ok(())
}

/// The rpm crate makes a lead only with its in-memory builder, so ours is parsed from bytes.
fn lead(name: &str) -> Result<Lead> {
    let mut bytes = [MAGIC, &[3, 0, 0, 0, 0, 1], &name.as_bytes()[..name.len().min(65)]].concat();
    bytes.resize(76, 0);
    bytes.extend([0, 1, 0, 5]);
    bytes.resize(96, 0);
    let empty_header = [0x8e, 0xad, 0xe8, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    Ok(PackageMetadata::parse(&mut &[&bytes[..], &empty_header, &empty_header].concat()[..])?.lead)
}

/// Writes another tool's rpm with our signature in place of any that it had. Nothing else changes.
pub fn write_signed(out: &mut impl Write, rpm: &Rpm, payload: &mut impl Read, signer: &Signer) -> Result<()> {
    let replaced = [
        Tag::HEADER_SIGNATURES,
        Tag::RPMSIGTAG_DSA,
        Tag::RPMSIGTAG_RSA,
        Tag::RPMSIGTAG_PGP,
        Tag::RPMSIGTAG_GPG,
        Tag::RPMSIGTAG_OPENPGP,
        Tag::RPMSIGTAG_SHA256,
        Tag::RPMSIGTAG_RESERVEDSPACE,
    ];
    let entries = rpm
        .metadata
        .signature
        .get_all_entries()?
        .into_iter()
        .filter(|(tag, _)| !replaced.iter().any(|old| *old as u32 == *tag));
    let signature =
        signature_header(entries.map(|(tag, data)| HeaderEntry::new(tag, data)).collect(), &rpm.header, signer)?;
    PackageMetadata { signature, ..rpm.metadata.clone() }.write(out)?;
    io::copy(payload, out)?;
    Ok(())
}

fn signature_header(mut entries: Vec<HeaderEntry>, header: &[u8], signer: &Signer) -> Result<Header<Tag>> {
    let (signature, is_rsa) = signer.packet(header)?;
    entries.push(HeaderEntry::new(
        if is_rsa { Tag::RPMSIGTAG_RSA } else { Tag::RPMSIGTAG_DSA } as u32,
        IndexData::Bin(signature),
    ));
    entries.push(HeaderEntry::new(Tag::RPMSIGTAG_SHA256 as u32, IndexData::StringTag(Digest::of(header).to_string())));
    // rpm takes a header with tags past 999 to be of format v4, and one with tag 999 to be of v6.
    if !entries.iter().any(|entry| entry.tag == Tag::RPMSIGTAG_RESERVED as u32) {
        entries.push(HeaderEntry::new(Tag::RPMSIGTAG_RESERVEDSPACE as u32, IndexData::Bin(vec![0; 32])));
    }
    Ok(Header::from_entries(entries, Tag::HEADER_SIGNATURES))
}
