//! The public keys that are trusted, and the checking of signatures against them.

use std::path::Path;

use jiff::Timestamp;
use pgp::composed::{CleartextSignedMessage, Deserializable, DetachedSignature, PublicOrSecret};
use pgp::packet::Signature;

use super::certificate::{Certificate, day, is_weak};
use crate::model::{Context, Error, Result, limits, wording};
use crate::sys::read_limited;

#[derive(Clone, Debug, Default)]
pub struct Keyring(Vec<Certificate>);

/// The keys in a binary file, or in any number of armored blocks.
pub(super) fn parse_keys(bytes: &[u8]) -> Result<Vec<PublicOrSecret>> {
    const START: &str = "-----BEGIN PGP ";
    // gpg accepts lines with spaces around them, as in text copied from a terminal.
    let text = str::from_utf8(bytes).map(|text| wording::list(text.lines().map(str::trim), "\n") + "\n");
    let blocks: Vec<&[u8]> = match &text {
        Ok(text) => text.match_indices(START).map(|(at, _)| &text.as_bytes()[at..]).collect(),
        Err(_) => vec![bytes],
    };
    let read =
        |block| PublicOrSecret::from_reader_many(block).and_then(|(keys, _)| keys.collect::<Result<Vec<_>, _>>());
    let keys = blocks.into_iter().map(read).collect::<Result<Vec<_>, _>>();
    let help = "give a file from `gpg --export`, `gpg --export-secret-keys` or `rockpkg key export`";
    match keys.map(|keys| keys.into_iter().flatten().collect::<Vec<_>>()) {
        Ok(keys) if !keys.is_empty() => Ok(keys),
        // The parser's error is dropped, since it could quote secret bytes.
        _ => Err(Error::input("it holds no readable OpenPGP key").help(help)),
    }
}

pub(super) fn read_key_file(path: &Path) -> Result<Vec<u8>> {
    read_limited(fs_err::File::open(path).map_err(|error| Error::from(error).blame_input())?, &limits::KEY_FILE)
        .context(|| path.display())
}

pub(super) fn parse_signatures(bytes: &[u8]) -> Result<Vec<Signature>> {
    // Debian's `Release.gpg` has an armored block for each key.
    let starts = Vec::from_iter(memchr::memmem::find_iter(bytes, "\n-----BEGIN PGP SIGNATURE-----").map(|at| at + 1));
    limits::SIGNATURES.check(starts.len() as u64)?;
    let first = (starts.is_empty() || bytes.starts_with(b"-----BEGIN")).then_some(0);
    let mut signatures = Vec::new();
    for start in first.into_iter().chain(starts) {
        let block = DetachedSignature::from_reader_many(&bytes[start..]);
        let block = block.and_then(|(all, _)| all.collect::<Result<Vec<_>, _>>());
        signatures.extend(block.context(|| "the signature cannot be read")?.into_iter().map(|one| one.signature));
    }
    Ok(signatures)
}

impl Keyring {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let public = |key| match key {
            PublicOrSecret::Public(key) => key,
            PublicOrSecret::Secret(key) => key.to_public_key(),
        };
        Ok(Self(parse_keys(bytes)?.into_iter().map(public).map(Certificate::new).collect()))
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_key_file(path)?).context(|| path.display())
    }

    pub fn of(certificate: &Certificate) -> Self {
        Self(vec![certificate.clone()])
    }

    pub fn certificates(&self) -> &[Certificate] {
        &self.0
    }

    pub fn find(&self, fingerprint: &str) -> Option<&Certificate> {
        self.0.iter().find(|certificate| certificate.fingerprint() == fingerprint)
    }

    /// Adds a key, or renews our copy of it.
    pub fn add(&mut self, certificate: &Certificate) {
        match self.0.iter_mut().find(|known| known.fingerprint() == certificate.fingerprint()) {
            Some(known) if known.renewed() < certificate.renewed() => *known = certificate.clone(),
            Some(_) => {}
            None => self.0.push(certificate.clone()),
        }
    }

    /// An armored block for each key, which is the form that rpm imports.
    pub fn armored(&self) -> Result<String> {
        self.0.iter().map(Certificate::armored).collect()
    }

    pub fn armored_as_one(&self) -> Result<String> {
        let (keys, mut text) =
            (self.0.iter().map(|certificate| certificate.key.clone()).collect::<Vec<_>>(), Vec::new());
        pgp::armor::write(&keys, pgp::armor::BlockType::PublicKey, &mut text, None, true)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    pub fn verify_packets(&self, data: &[u8], signatures: &[Vec<u8>]) -> Result<()> {
        self.verify(data, &signatures.iter().map(|bytes| parse_signatures(bytes)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether one of the signatures was good when it was made, though its key may have expired since.
    pub fn once_verified(&self, data: &[u8], signatures: &[Vec<u8>]) -> bool {
        let mut signatures = signatures.iter().flat_map(|bytes| parse_signatures(bytes)).flatten();
        signatures.any(|signature| self.verify_as_made(data, &[signature]).is_ok())
    }

    /// As `verify_cleartext`, but the key may have expired since it signed.
    pub fn verify_old_cleartext(&self, message: &[u8]) -> Result<String> {
        let (text, signatures) = open_cleartext(message)?;
        self.verify_as_made(text.as_bytes(), &signatures)?;
        Ok(text.replace("\r\n", "\n"))
    }

    fn verify_as_made(&self, data: &[u8], signatures: &[Signature]) -> Result<()> {
        let made = signatures.iter().filter_map(Signature::created).max();
        let made = made.and_then(|time| Timestamp::from_second(time.as_secs().into()).ok());
        self.verify_at(made.unwrap_or_else(Timestamp::now), data, signatures)
    }

    pub fn verify_detached(&self, data: &[u8], signature: &[u8]) -> Result<()> {
        self.verify(data, &parse_signatures(signature)?)
    }

    /// Returns only the signed text.
    pub fn verify_cleartext(&self, message: &[u8]) -> Result<String> {
        let (text, signatures) = open_cleartext(message)?;
        self.verify(text.as_bytes(), &signatures)?;
        Ok(text.replace("\r\n", "\n"))
    }

    /// For a message that contains the key needed to verify it.
    pub fn unverified_text(message: &[u8]) -> Result<String> {
        Ok(open_cleartext(message)?.0)
    }

    /// One good signature is enough, as it is for apt.
    pub(super) fn verify(&self, data: &[u8], signatures: &[Signature]) -> Result<()> {
        self.verify_at(Timestamp::now(), data, signatures)
    }

    fn verify_at(&self, moment: Timestamp, data: &[u8], signatures: &[Signature]) -> Result<()> {
        // Each signature costs a pass over the data.
        limits::SIGNATURES.check(signatures.len() as u64)?;
        let mut problem = None;
        for (certificate, signature) in
            self.0.iter().flat_map(|certificate| signatures.iter().map(move |signature| (certificate, signature)))
        {
            let issuers = issuers(signature);
            if !issuers.is_empty() && !issuers.iter().any(|id| certificate.answers_to(id)) {
                continue;
            }
            let parts = certificate.valid_parts_at(moment);
            let is_document =
                matches!(signature.typ(), Some(pgp::packet::SignatureType::Binary | pgp::packet::SignatureType::Text));
            problem = Some(match certificate.expires() {
                Some(time) if parts.is_empty() => {
                    format!("it is signed by the key {}, which expired on {}", certificate.fingerprint(), day(time))
                }
                _ if is_weak(signature) => "its signature uses SHA-1 or weaker".into(),
                _ if let Some(time) = expiry(signature).filter(|time| *time <= moment) => {
                    format!("its signature expired on {}", day(time))
                }
                _ if is_document && parts.iter().any(|part| part.made(signature, data)) => return Ok(()),
                _ => "its signature is bad: it does not match the content".into(),
            });
        }
        Err(Error::job(problem.unwrap_or_else(|| match signatures {
            [] => "it is not signed".into(),
            _ => format!(
                "its signature is by a key that is not trusted here ({})",
                wording::list(signatures.iter().flat_map(|s| issuers(s).pop()), ", ")
            ),
        })))
    }
}

fn expiry(signature: &Signature) -> Option<Timestamp> {
    let lifetime = signature.signature_expiration_time()?.as_secs()?;
    Timestamp::from_second(i64::from(signature.created()?.as_secs()) + i64::from(lifetime)).ok()
}

fn open_cleartext(message: &[u8]) -> Result<(String, Vec<Signature>)> {
    let (message, _) = CleartextSignedMessage::from_armor(message).context(|| "its signature cannot be read")?;
    Ok((message.signed_text(), message.signatures().to_vec()))
}

pub(super) fn issuers(signature: &Signature) -> Vec<String> {
    let ids = signature.issuer_key_id().into_iter().map(hex::encode_upper);
    ids.chain(signature.issuer_fingerprint().into_iter().map(|fingerprint| hex::encode_upper(fingerprint.as_bytes())))
        .collect()
}
