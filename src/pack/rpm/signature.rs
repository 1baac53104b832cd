//! An rpm's signature header: making one, and putting another in its place.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rpm::{Header, HeaderEntry, IndexData, IndexSignatureTag as Tag, PackageMetadata};

use super::encode::EMPTY_HEADER;
use crate::inspect;
use crate::inspect::rpm::{LEAD_SIZE, Rpm};
use crate::model::{Digest, Result};
use crate::sign::Signer;
use crate::sys::atomic;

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
    out.write_all(&lead_and_signature(&rpm.lead_and_signature[..LEAD_SIZE as usize], signature)?)?;
    out.write_all(&rpm.header)?;
    io::copy(payload, out)?;
    Ok(())
}

/// The rpm crate writes these only together with a main header.
pub fn lead_and_signature(lead: &[u8], signature: Header<Tag>) -> Result<Vec<u8>> {
    let (empty, mut bytes) =
        (PackageMetadata::parse(&mut &[lead, EMPTY_HEADER, EMPTY_HEADER].concat()[..])?, Vec::new());
    PackageMetadata { signature, ..empty }.write(&mut bytes)?;
    bytes.truncate(bytes.len() - EMPTY_HEADER.len());
    Ok(bytes)
}

pub fn signature_header(mut entries: Vec<HeaderEntry>, header: &[u8], signer: &Signer) -> Result<Header<Tag>> {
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

/// An rpm's lead and signature header, in base64.
pub fn saved_signature(file: &Path) -> Result<String> {
    Ok(STANDARD.encode(inspect::rpm::read_lead_and_signature(&mut BufReader::new(fs_err::File::open(file)?))?))
}

/// Puts what `saved_signature` gave in front of an rpm's main header.
pub fn restore_signature(file: &Path, saved: &str) -> Result<()> {
    let Ok(signature) = STANDARD.decode(saved) else { return Ok(()) };
    let mut payload = BufReader::new(fs_err::File::open(file)?);
    let header = inspect::rpm::read(&mut payload)?.header;
    let mut signed = atomic::temporary_in(atomic::parent(file))?;
    io::copy(&mut io::Cursor::new([signature, header].concat()).chain(payload), &mut signed)?;
    atomic::persist(signed, file)
}
